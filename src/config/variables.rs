//! `${VAR}`, `${VAR:-default}` and `${file:PATH}` in config values. `$${` is a plain `${`.

pub fn expand(text: String) -> Result<String, String> {
    if !text.contains("${") {
        return Ok(text);
    }
    let (mut expanded, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            rest = after;
        } else {
            let (reference, after) =
                after.split_once('}').ok_or("has `${` without `}`: close it, or write `$${` for a plain `${`")?;
            expanded.extend([before, &value_of(reference)?]);
            rest = after;
        }
    }
    Ok(expanded + rest)
}

fn value_of(reference: &str) -> Result<String, String> {
    if let Some(path) = reference.strip_prefix("file:") {
        let content =
            super::read_text(path.as_ref()).map_err(|cause| format!("cannot read the file {path}: {cause}"))?;
        return Ok(content.trim_end_matches(['\r', '\n']).to_owned());
    }
    let name = reference.split(":-").next().unwrap_or_default();
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)) {
        return Err("has `${` before something that is no variable's name: write `$${` for a plain `${`".into());
    }
    match reference.split_once(":-") {
        Some((name, default)) => {
            Ok(std::env::var(name).ok().filter(|value| !value.is_empty()).unwrap_or_else(|| default.into()))
        }
        None => std::env::var(reference).map_err(|_| {
            format!("the environment variable {reference} is not set: set it, or write ${{{reference}:-default}}")
        }),
    }
}
