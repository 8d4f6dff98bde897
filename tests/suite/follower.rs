//! Random writes, rotations, truncations and restarts: every line that is still on disk is read exactly once.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tickwatch::sources::logs::follower::{Chunk, Follower};
use tickwatch::time::{Span, Timestamp};

use crate::sim::Dice;

struct Trial {
    folder: tempfile::TempDir,
    pattern: &'static str,
    writer: File,
    /// The rest of a line that is half written.
    unfinished: Vec<u8>,
    lines: u32,
    follower: Follower,
    stored: BTreeMap<String, String>,
    counts: BTreeMap<String, u32>,
    now: Timestamp,
    steps: Vec<&'static str>,
}

fn append_to(path: &Path) -> File {
    File::options().create(true).append(true).open(path).unwrap()
}

fn store(follower: &mut Follower, stored: &mut BTreeMap<String, String>) {
    for (name, content) in follower.take_changes() {
        match content {
            Some(content) => stored.insert(name, content),
            None => stored.remove(&name),
        };
    }
}

impl Trial {
    fn path(&self, suffix: &str) -> PathBuf {
        self.folder.path().join(format!("app.log{suffix}"))
    }

    fn finish_line(&mut self) {
        self.writer.write_all(&std::mem::take(&mut self.unfinished)).unwrap();
    }

    fn write(&mut self, dice: &mut Dice) {
        for _ in 0..=dice.below(4) {
            self.finish_line();
            self.lines += 1;
            self.unfinished = format!("line {} {}\n", self.lines, "x".repeat(dice.below(700) as usize)).into_bytes();
        }
        let half = if dice.one_in(4) { self.unfinished.len() / 2 } else { self.unfinished.len() };
        self.writer.write_all(self.unfinished.drain(..half).as_slice()).unwrap();
    }

    /// Makes room for `.1`, as logrotate does, and may compress what was there.
    fn shift(&mut self, compress: bool) {
        self.finish_line();
        for number in (1..40).rev() {
            for ending in ["", ".gz"] {
                let _ = fs::rename(
                    self.path(&format!(".{number}{ending}")),
                    self.path(&format!(".{}{ending}", number + 1)),
                );
            }
        }
        if let Some(bytes) = fs::read(self.path(".2")).ok().filter(|_| compress) {
            let mut packer =
                flate2::write::GzEncoder::new(File::create(self.path(".2.gz")).unwrap(), Default::default());
            packer.write_all(&bytes).and_then(|()| packer.try_finish()).unwrap();
            fs::remove_file(self.path(".2")).unwrap();
        }
    }

    /// With `crash`, the first commit fails, and reading goes on from what was stored.
    fn poll(&mut self, crash: bool) {
        self.now = self.now + Span::from_secs(20);
        let pattern = format!("{}/{}", self.folder.path().display(), self.pattern);
        let outcome = self.follower.poll(&pattern, self.now, &mut |chunk: Chunk, follower: &mut Follower| {
            if crash {
                return Err(());
            }
            str::from_utf8(chunk.lines).unwrap().lines().for_each(|it| *self.counts.entry(it.into()).or_default() += 1);
            store(follower, &mut self.stored);
            Ok(())
        });
        assert!(crash || outcome.is_ok(), "{outcome:?}");
        if crash {
            self.follower = Follower::resume(self.stored.iter().map(|(name, content)| (&**name, &**content)));
        } else if self.follower.moved {
            store(&mut self.follower, &mut self.stored);
        }
    }

    fn step(&mut self, dice: &mut Dice) {
        let steps = ["write", "write", "write", "poll", "poll", "crash", "rename", "copy and truncate", "truncate"];
        let step = steps[dice.below(steps.len() as i64) as usize];
        self.steps.push(step);
        match step {
            "write" => self.write(dice),
            "poll" | "crash" => self.poll(step == "crash"),
            "rename" => {
                self.shift(dice.one_in(2));
                fs::rename(self.path(""), self.path(".1")).unwrap();
                self.maybe_poll(dice);
                let fresh = append_to(&self.path(""));
                self.maybe_poll(dice);
                // The application writes on to the old file until it is told to reopen.
                if dice.one_in(2) {
                    self.write(dice);
                    self.finish_line();
                }
                self.writer = fresh;
            }
            "copy and truncate" => {
                self.shift(dice.one_in(2));
                fs::copy(self.path(""), self.path(".1")).unwrap();
                self.maybe_poll(dice);
                self.writer.set_len(0).unwrap();
            }
            _ => {
                self.finish_line();
                self.writer.set_len(0).unwrap();
            }
        }
    }

    fn maybe_poll(&mut self, dice: &mut Dice) {
        if dice.one_in(3) {
            self.steps.push("poll in the middle");
            self.poll(false);
        }
    }

    fn on_disk(&self) -> String {
        let mut text = String::new();
        for path in fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
            let mut file = File::open(&path).unwrap();
            match path.extension().is_some_and(|extension| extension == "gz") {
                true => flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap(),
                false => file.read_to_string(&mut text).unwrap(),
            };
        }
        text
    }
}

#[test]
fn every_line_on_disk_is_read_exactly_once() {
    for seed in 0..300 {
        let (folder, mut dice) = (tempfile::tempdir().unwrap(), Dice(seed));
        let mut trial = Trial {
            writer: append_to(&folder.path().join("app.log")),
            folder,
            pattern: if seed % 2 == 0 { "app.log" } else { "app.log*" },
            unfinished: Vec::new(),
            lines: 0,
            follower: Follower::default(),
            stored: BTreeMap::new(),
            counts: BTreeMap::new(),
            now: Timestamp::default(),
            steps: Vec::new(),
        };
        trial.poll(false);
        (0..40).for_each(|_| trial.step(&mut dice));
        trial.finish_line();
        trial.poll(false);
        trial.poll(false);
        let brief = |line: &str| line.trim_end_matches('x').to_owned();
        let lost: Vec<String> =
            trial.on_disk().lines().filter(|line| !trial.counts.contains_key(*line)).map(brief).collect();
        let wrong = trial.counts.iter().filter(|(line, count)| **count > 1 || !line.starts_with("line "));
        let wrong: Vec<String> = wrong.map(|(line, _)| brief(line)).collect();
        assert!(
            lost.is_empty() && wrong.is_empty(),
            "seed {seed}: lost {lost:?}, repeated {wrong:?} in {:?}",
            trial.steps
        );
    }
}

#[test]
fn a_packed_copy_that_is_renamed_during_a_poll_is_still_read() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut follower, mut read) = (|name: &str| folder.path().join(name), Follower::default(), String::new());
    let mut poll = || {
        let mut sink = |chunk: Chunk, _: &mut Follower| {
            read.push_str(str::from_utf8(chunk.lines).unwrap());
            for (from, to) in [("app.log.2.gz", "app.log.4.gz"), ("app.log.1.gz", "app.log.3.gz")] {
                let _ = fs::rename(path(from), path(to));
            }
            Ok::<(), ()>(())
        };
        follower.poll(&path("app.log").to_string_lossy(), Timestamp::default(), &mut sink).unwrap();
    };
    fs::write(path("app.log"), "").unwrap();
    poll();
    for number in [2, 1] {
        writeln!(
            flate2::write::GzEncoder::new(
                File::create(path(&format!("app.log.{number}.gz"))).unwrap(),
                Default::default()
            ),
            "{number}"
        )
        .unwrap();
    }
    poll();
    poll();
    assert!(read == "2\n1\n" || read == "1\n2\n", "{read}");
}

#[test]
fn a_line_in_one_of_many_files_changes_that_files_position_alone() {
    let (folder, mut follower, mut changes) = (tempfile::tempdir().unwrap(), Follower::default(), Vec::new());
    let path = |number| folder.path().join(format!("pod{number}x.log"));
    (0..200).for_each(|number| fs::write(path(number), format!("pod {number}\n")).unwrap());
    let mut poll = || {
        let mut sink = |_: Chunk, follower: &mut Follower| {
            changes.push(follower.take_changes());
            Ok::<(), ()>(())
        };
        follower.poll(&format!("{}/*.log", folder.path().display()), Timestamp::default(), &mut sink).unwrap();
        follower.take_changes();
    };
    poll();
    append_to(&path(7)).write_all(b"more\n").unwrap();
    poll();
    assert_eq!((changes.len(), changes[200].len()), (201, 2), "{:?}", changes.last());
}
