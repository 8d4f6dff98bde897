//! A polled source that gives another application than before has only learnt its name, and keeps its jobs.
//!
//! Its replicas learn theirs one at a time. Meanwhile they are two applications with a job each, which are joined again
//! as the others follow.

use super::instances::Instance;
use super::keys::InstanceKey;
use super::parts::Engine;
use crate::model::Name;

fn qualified(application: &str, job: &str) -> Name {
    Name::from_iter([application, "/", job])
}

impl Engine {
    /// `old` has ended already.
    pub(super) fn hand_over(&mut self, old: &InstanceKey, application: &Name) {
        let Some(instance) = self.fleet.instances.get(old) else { return };
        let (former, names): (&Name, Vec<Name>) = (&old.0, instance.jobs.keys().cloned().collect());
        self.fleet.instances.remove(old.clone());
        for name in names {
            if self.job(&name).is_none_or(|job| job.application() != Some(former)) {
                continue;
            }
            let is_shared = self.fleet.instances.listing(former, &name).is_some();
            match name.strip_prefix(qualified(former, "").as_str()) {
                Some(_) if is_shared => {}
                Some(plain) => self.merge_job(&name, &self.fleet.jobs.name_within(application, &plain.into())),
                None => {
                    if is_shared {
                        self.leave_copy(former, &name);
                    }
                    self.take_over_job(application, &name);
                }
            }
        }
    }

    /// The instances that stay behind go on with a job of their own.
    fn leave_copy(&mut self, application: &Name, name: &Name) {
        let (copy, listed) = (qualified(application, name), self.job(name).and_then(|job| job.declared.listed.clone()));
        if let Some(key) = self.find_or_add(&copy) {
            self.declare(key, |declared| (declared.listed, declared.application) = (listed, Some(application.clone())));
        }
        self.relist(application, name, &copy);
    }

    fn take_over_job(&mut self, application: &Name, name: &Name) {
        let Some(key) = self.fleet.jobs.key(name) else { return };
        self.declare(key, |declared| declared.application = Some(application.clone()));
        let twin = qualified(application, name);
        self.relist(application, &twin, name);
        self.merge_job(&twin, name);
    }

    fn relist(&mut self, application: &Name, from: &Name, to: &Name) {
        for key in self.fleet.instances.of(application).map(Instance::key).collect::<Vec<_>>() {
            self.fleet.instances.relist(&key, from, to);
        }
    }
}
