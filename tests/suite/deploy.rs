//! The configs inside the installation examples.

use serde::Deserialize;
use serde_yaml::Value;

use crate::support::{Sidecar, outcome, repo_file};

#[test]
fn each_config_is_valid_with_its_tokens_and_refused_without() {
    let read = |path| std::fs::read_to_string(repo_file(path)).unwrap();
    let manifests = read("deploy/kubernetes.yaml");
    let config_map = Value::deserialize(serde_yaml::Deserializer::from_str(&manifests).next().unwrap()).unwrap();
    for config in [config_map["data"]["tickwatch.yaml"].as_str().unwrap(), &read("deploy/config/tickwatch.yaml")] {
        let folder = Sidecar::prepare(config);
        let mut check = folder.command(&["check", "--config", "tickwatch.yaml"]);
        assert_eq!(outcome(&mut check).0, 2);
        check.envs(["INGEST", "READ", "ADMIN"].map(|scope| (format!("TICKWATCH_{scope}_TOKEN"), scope.repeat(8))));
        let (status, _, errors) = outcome(&mut check);
        assert_eq!(status, 0, "{errors}");
    }
}
