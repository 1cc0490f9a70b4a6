//! A front end's port gives nothing to whoever lacks its token.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use paradyn_api::contact::Contact;
use paradyn_api::pb::client_service_client::ClientServiceClient;
use paradyn_api::pb::daemon_service_client::DaemonServiceClient;
use paradyn_api::{Keepalive, PROTOCOL, Place, pb};
use tokio::time::timeout;
use tonic::Code;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};

use crate::support::{
    Background, PATIENCE, Sandbox, assert_has, eventually, finish, is_root, succeed,
};

fn listening(sandbox: &Sandbox, name: &str) -> (Background, Contact) {
    let mut command = sandbox.fe(&format!("serve --listen 127.0.0.1 --name {name} -o {name}"));
    command.env("HOME", sandbox.path("")).env("PARADYN_LOG", "trace");
    let serve = sandbox.start(name, command);
    let contact = eventually("the contact file", || {
        let files = fs::read_dir(sandbox.path(".paradyn/runs")).ok()?.flatten();
        files.filter_map(|file| Contact::read(&file.path()).ok()).find(|it| it.name == name)
    });
    (serve, contact)
}

fn refusal(command: &mut Command) -> String {
    let output = finish(command);
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_client_or_a_daemon_with_another_token_or_certificate_gets_nothing() {
    let sandbox = Sandbox::new();
    let ((mut serve, ours), (_other, theirs)) =
        (listening(&sandbox, "a"), listening(&sandbox, "b"));
    let path = sandbox.path("copies/copy.json");
    let with_their_token = Contact { token: theirs.token, path: path.clone(), ..ours.clone() };
    let with_their_certificate =
        Contact { certificate: theirs.certificate, path: path.clone(), ..ours.clone() };
    for (copy, cause) in [(with_their_token, "token"), (with_their_certificate, "certificate")] {
        copy.publish().unwrap();
        assert_has(&sandbox.error("status --connect copies/copy.json"), &[cause]);
        assert_has(&sandbox.error("stop --connect copies/copy.json"), &[cause]);
        let mut daemon = sandbox.command(sandbox.binary("paradynd"));
        assert_has(&refusal(daemon.args(["--once", "--connect", "copies/copy.json"])), &[cause]);
    }
    let mut by_address = sandbox.fe(&format!("status --connect 127.0.0.1:{}", ours.port));
    assert_has(&refusal(by_address.env("HOME", sandbox.path("copies"))), &["no token"]);
    succeed(by_address.env("HOME", sandbox.path("")));

    Contact { path: path.clone(), ..ours.clone() }.publish().unwrap();
    assert_eq!(sandbox.json("status --connect copies/copy.json")["daemons"], serde_json::json!([]));
    fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    assert_has(&sandbox.error("status --connect copies/copy.json"), &["chmod 600"]);

    sandbox.text("stop --connect a");
    assert!(serve.wait().success() && !ours.path.exists());
    let archive = String::from_utf8_lossy(&fs::read(sandbox.path("a")).unwrap()).into_owned();
    assert!(!archive.contains(&ours.token.0) && !serve.stderr().contains(&ours.token.0));
}

#[tokio::test]
async fn plain_text_no_token_and_another_protocol_are_each_refused() {
    let sandbox = Sandbox::new();
    let (_serve, contact) = listening(&sandbox, "a");
    let status_from = async |endpoint: Endpoint| {
        let mut client = ClientServiceClient::new(endpoint.connect_lazy());
        timeout(PATIENCE, client.get_status(pb::GetStatusRequest {}))
            .await
            .unwrap()
            .unwrap_err()
            .code()
    };
    let at = |scheme| Endpoint::new(format!("{scheme}://127.0.0.1:{}", contact.port)).unwrap();
    assert_ne!(status_from(at("http")).await, Code::Unauthenticated);
    let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&contact.certificate));
    let trusting = at("https").tls_config(tls.domain_name("paradyn")).unwrap();
    assert_eq!(status_from(trusting).await, Code::Unauthenticated);

    let connection =
        timeout(PATIENCE, Place::from(contact).dial(Keepalive::CLIENT)).await.unwrap().unwrap();
    let hello = pb::Hello { protocol: PROTOCOL + 1, host: "n9".into(), ..Default::default() };
    let hello = pb::DaemonMessage { body: Some(pb::daemon_message::Body::Hello(hello)) };
    let mut client = DaemonServiceClient::new(connection);
    let refused = timeout(PATIENCE, client.link(tokio_stream::once(hello))).await.unwrap();
    assert_has(refused.unwrap_err().message(), &["speaks protocol", "from one release"]);
}

#[test]
fn another_local_user_gets_nothing() {
    let sandbox = Sandbox::unprivileged();
    let (_serve, contact) = {
        let mut command = sandbox.fe("serve --listen 127.0.0.1 --name a");
        command.env("HOME", sandbox.path(""));
        let serve = sandbox.start("a", command);
        sandbox.until("status", |_| true);
        let file = fs::read_dir(sandbox.path(".paradyn/runs")).unwrap().next().unwrap().unwrap();
        (serve, file.path().with_extension("json"))
    };
    let port =
        &serde_json::from_slice::<serde_json::Value>(&fs::read(&contact).unwrap()).unwrap()["port"];
    let socket = sandbox.path("sockets/a.sock");
    for place in
        [contact.display().to_string(), socket.display().to_string(), format!("127.0.0.1:{port}")]
    {
        let mut stranger = Command::new(if is_root() { "env" } else { "sudo" });
        if is_root() {
            stranger.uid(65533).gid(65533)
        } else {
            stranger.args(["-n", "-u", "nobody", "env"])
        };
        stranger
            .arg(format!("HOME={}", sandbox.path("").display()))
            .arg(sandbox.binary("paradyn-fe"));
        let said = refusal(stranger.current_dir("/").args(["status", "--connect", &place]));
        assert!(said.contains("Permission denied") || said.contains("no token"), "{said}");
    }
}
