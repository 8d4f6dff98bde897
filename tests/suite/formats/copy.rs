//! `tickwatch copy` between files. tests/real has it with PostgreSQL.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::fixture::{FORMAT_1, FORMAT_2, Fixture};
use crate::support::migration::{assert_whole, serve};
use crate::support::{outcome, sql, until};

#[test]
fn a_copy_of_either_format_is_whole_and_its_source_untouched() {
    for format in [FORMAT_1, FORMAT_2] {
        let mut fixture = Fixture::unpack(format);
        let (before, copy) = (std::fs::read(fixture.sidecar.path("tickwatch.db")).unwrap(), fixture.url("copy.db"));
        let (status, said, progress) = fixture.copy("sqlite://tickwatch.db", &copy);
        assert_eq!((status, said.contains("migrates")), (0, format == FORMAT_1), "{progress}");
        assert!(progress.contains("copying runs"));
        assert!(std::fs::read(fixture.sidecar.path("tickwatch.db")).unwrap() == before);
        assert_eq!(fixture.sidecar.path("copy.db").metadata().unwrap().permissions().mode() & 0o077, 0);
        serve(&mut fixture.sidecar, &copy);
        assert_whole(&fixture, &copy);
    }
}

#[test]
fn a_refusal_gives_the_fix_and_no_password() {
    let mut fixture = Fixture::unpack(FORMAT_2);
    sql::run(&format!("{}?mode=rwc", fixture.url("other.db")), "CREATE TABLE theirs (a)");
    fixture.sidecar.write("empty.db", "");
    assert_eq!(fixture.copy("sqlite://tickwatch.db", "sqlite://full.db").0, 0);
    for (from, to, wanted) in [
        ("sqlite://tickwatch.db", "sqlite://full.db", "holds data already"),
        ("sqlite://tickwatch.db", "sqlite://other.db", "holds data already"),
        ("sqlite://tickwatch.db", "sqlite://./tickwatch.db", "the source itself"),
        ("sqlite://absent.db", "sqlite://new.db", "does not exist"),
        ("sqlite://empty.db", "sqlite://new.db", "holds nothing"),
        ("sqlite://app.log", "sqlite://new.db", "cannot use the source"),
        ("sqlite://tickwatch.db", "mysql://me:hunter2@localhost/a", "the target: the database must be"),
        ("postgres://me:hunter2@[/a", "sqlite://new.db", "the source: the database URL is not valid"),
    ] {
        let (status, said, error) = fixture.copy(from, to);
        assert!(status == 2 && said.is_empty() && error.contains(wanted) && !error.contains("hunter2"), "{error}");
    }
    let stray = outcome(&mut fixture.sidecar.command(&["copy", "--from", "a", "--to", "b", "postgres://me:hunter2@a"]));
    assert!(stray.0 == 2 && !stray.2.contains("hunter2"));
    fixture.sidecar.launch();
    assert!(fixture.copy("sqlite://tickwatch.db", "sqlite://new.db").2.contains("a tickwatch is using the source"));
    assert!(!fixture.sidecar.path("new.db").exists());
}

#[test]
fn a_copy_that_was_cut_short_is_refused_until_it_is_made_again() {
    let mut fixture = Fixture::unpack(FORMAT_1);
    fixture.add_runs(100_000, 3);
    let (sidecar, copy) = (&fixture.sidecar, fixture.url("copy.db"));
    let mut command = sidecar.command(&["copy", "--from", "sqlite://tickwatch.db", "--to", &copy]);
    command.stdout(Stdio::null()).stderr(std::fs::File::create(sidecar.path("stderr.txt")).unwrap());
    let mut child = command.spawn().unwrap();
    until("the runs' turn", || sidecar.log().contains("copying runs"));
    child.kill().unwrap();
    child.wait().unwrap();
    let refusal = outcome(&mut sidecar.command(&["serve", "--listen", "127.0.0.1:0", "--database", &copy])).2;
    assert!(refusal.contains("copy that was cut short"), "{refusal}");
    assert!(fixture.copy(&copy, "sqlite://third.db").2.contains("copy that was cut short"));
    assert_eq!(fixture.copy("sqlite://tickwatch.db", &copy).0, 0);
    serve(&mut fixture.sidecar, &copy);
    assert_eq!(sql::run(&copy, "SELECT COUNT(*) FROM run_history WHERE job LIKE 'bulk-%'"), ["100000"]);
}
