//! Who gets data, and how long the server lives.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::Page;
use crate::support::{Sandbox, assert_has, eventually, signal};

const STATE: &str = "POST /api/state";

#[test]
fn data_and_changes_need_the_token_a_loopback_host_and_the_own_origin() {
    let sandbox = Sandbox::new();
    let serve = sandbox.start("serve", sandbox.fe("serve --web --no-consult --name hush"));
    let page = Page::told_by(|| serve.stderr());
    assert!(page.address.starts_with("127.0.0.1:") && !serve.stderr().contains(&page.token));
    assert_eq!(fs::metadata(&page.file).unwrap().permissions().mode() & 0o777, 0o600);

    let (status, html) = page.request("GET /", &[page.host()], "");
    assert!(status == 200 && !html.contains("hush\"") && !html.contains(&page.token));
    let (host, bearer) = (page.host(), page.bearer());
    let refused = [
        (401, vec![host.clone()]),
        (401, vec![host.clone(), format!("Authorization: Bearer {}", "0".repeat(64))]),
        (401, vec![host.clone(), format!("Cookie: token={}", page.token)]),
        (403, vec!["Host: site.test".into(), bearer.clone()]),
        (403, vec![host.clone(), "Origin: http://site.test".into(), bearer.clone()]),
        (403, vec![host, "Origin: http://127.0.0.1:1".into(), bearer.clone()]),
    ];
    for (expected, headers) in refused {
        for (line, body) in [(STATE, "{}"), ("POST /api/phase", r#"{"name": "intruder"}"#)] {
            let (status, answer) = page.request(line, &headers, body);
            assert!(status == expected && !answer.contains("hush"), "{headers:?}: {answer}");
        }
    }
    assert!(!sandbox.text("phase list").contains("intruder"));

    let tunnel = ["Host: localhost:9000".into(), "Origin: http://localhost:9000".into(), bearer];
    let (status, state) = page.request(STATE, &tunnel, "{}");
    assert!(status == 200 && state.contains("\"hush\""), "{state}");
    for (name, body) in
        [("read", "{"), ("read", "{}"), ("stop", "{}"), ("cost", r#"{"pair": "cpux"}"#)]
    {
        assert_eq!(page.call(name, body).0, 400, "{name} {body}");
    }
}

#[test]
fn a_port_in_use_is_an_error_before_the_program_starts() {
    let (sandbox, taken) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    let error = sandbox.error(&format!("run --web-port {port} -o a -- touch ran"));
    assert_has(&error, &[&format!("cannot listen at 127.0.0.1:{port}")]);
    assert!(!sandbox.path("ran").exists() && !sandbox.path("a").exists());
}

#[test]
fn idle_visitors_neither_hold_up_the_end_nor_keep_the_page_alive() {
    let sandbox = Sandbox::new();
    let mut job = sandbox.command("sleep");
    job.arg("600");
    let job = sandbox.start("job", job);
    let mut attach = sandbox.live(&format!("attach --web {} -o a", job.pid()));
    let page = Page::told_by(|| attach.stderr());
    assert_eq!(page.call("state", "{}").0, 200);
    let _idle = Vec::from_iter((0..100).map(|_| TcpStream::connect(&page.address).unwrap()));
    sandbox.text("stop");
    assert!(attach.wait().success());
    assert!(TcpStream::connect(&page.address).is_err() && !page.file.exists());
}

#[test]
fn the_web_command_prints_the_tunnel_and_goes_on_with_the_archive() {
    let sandbox = Sandbox::new();
    let mut serve = sandbox.start("serve", sandbox.fe("serve --no-consult -o a"));
    sandbox.until("status", |_| true);
    let mut command = sandbox.fe("web");
    command.envs([("SLURM_JOB_ID", "7"), ("SLURM_SUBMIT_HOST", "login1"), ("USER", "ada")]);
    let mut web = sandbox.start("web", command);
    let page = Page::told_by(|| web.stdout());
    let port = page.address.split_once(':').unwrap().1;
    assert_has(&web.stdout(), &[&format!("ssh -N -L {port}:127.0.0.1:{port} -J ada@login1 ada@")]);
    assert_has(&page.call("state", "{}").1, &[r#""live":true"#]);

    sandbox.text("stop");
    assert!(serve.wait().success());
    eventually("the archive", || {
        page.call("state", "{}").1.contains(r#""complete":true"#).then_some(())
    });
    assert_has(&page.call("phase", r#"{"name": "late"}"#).1, &["an archive cannot be changed"]);
    signal(web.pid(), Signal::TERM);
    assert!(web.wait().success() && !page.file.exists());
}

#[test]
fn the_page_does_not_go_on_with_the_archive_of_a_later_run() {
    let sandbox = Sandbox::new();
    let mut serve = sandbox.start("serve", sandbox.fe("serve --no-consult -o 'my run'"));
    sandbox.until("status", |_| true);
    let (page, _web) = Page::serve(&sandbox, "");
    assert_has(&page.call("state", "{}").1, &["web --from '/", "/my run'"]);
    sandbox.text("stop");
    assert!(serve.wait().success());
    fs::remove_file(sandbox.path("my run")).unwrap();
    sandbox.text("run --no-consult -o 'my run' -- true");
    assert_eq!(page.call("state", "{}").0, 503);
}
