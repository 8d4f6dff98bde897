//! Names that people take for the same, and names that are probably a slip for each other.

use unicode_normalization::UnicodeNormalization;

use super::Name;

/// One spelling for names that differ only in letter case, width, Unicode form or characters that do not show.
pub fn fold(name: &str) -> Name {
    if name.is_ascii() {
        return Name::from(name.trim()).to_ascii_lowercase();
    }
    let shows = |c: &char| !matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    name.chars().filter(shows).flat_map(char::to_lowercase).nfkc().collect::<String>().trim().to_lowercase().into()
}

/// The one of `names` that `given` is most likely a slip for. `web-1` is no slip for `web-2`.
pub fn nearest<'a>(given: &str, names: impl Iterator<Item = &'a Name>) -> Option<&'a Name> {
    let letters = |name: &str| fold(name).chars().filter(|c| c.is_alphanumeric()).collect::<Vec<char>>();
    let digits = |letters: &[char]| letters.iter().filter(|c| c.is_numeric()).collect::<String>();
    let wanted = letters(given);
    let allowed = (wanted.len() / 5).min(2);
    let near = names.filter(|name| *name != given).filter_map(|name| {
        let other = letters(name);
        if other.is_empty() || other.len().abs_diff(wanted.len()) > allowed || digits(&other) != digits(&wanted) {
            return None;
        }
        let distance = strsim::generic_damerau_levenshtein(&wanted, &other);
        (distance <= allowed).then_some((distance, name))
    });
    near.min().map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_width_and_form_fold_away() {
        for (one, other) in
            [("DB-Backup", "db-backup"), ("ｄｂ－１", "db-1"), ("cafe\u{301}", "Café"), ("a\u{200b}\u{a0}", "a")]
        {
            assert_eq!(fold(one), fold(other));
        }
    }

    #[test]
    fn a_slip_is_near_and_a_sibling_is_not() {
        let names: Vec<Name> = ["db_backup", "settlement", "web-2.rotate", "sync"].map(Name::from).into();
        let near = |given| nearest(given, names.iter()).map(Name::as_str);
        assert_eq!((near("db-backup"), near("setlement")), (Some("db_backup"), Some("settlement")));
        assert_eq!((near("web-1.rotate"), near("sink")), (None, None));
    }
}
