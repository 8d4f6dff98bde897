//! HTTPS, with a certificate from OpenSSL.

use crate::programs::{command, run};
use crate::support::{Sidecar, outcome};

#[test]
fn the_server_and_its_clients_speak_tls() {
    let mut sidecar = Sidecar::prepare("tls: {cert: cert.pem, key: key.pem}");
    let (status, _, errors) = outcome(&mut sidecar.command(&["check", "--config", "tickwatch.yaml"]));
    assert!(status == 2 && errors.contains("tls.cert"), "{errors}");
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    run(command("openssl").args(request.split_whitespace()).current_dir(sidecar.folder.path()));
    sidecar.launch();
    assert!(sidecar.url.starts_with("https://"));
    let trusting =
        |args: &[&str]| run(sidecar.command(args).env("SSL_CERT_FILE", "cert.pem").env("TICKWATCH_SPOOL", "spool"));
    trusting(&["run", "--job", "a", "--", "true"]);
    assert!(trusting(&["runs", "a"]).contains("success"));
    assert!(outcome(&mut sidecar.command(&["status"])).2.contains("certificate"));
}
