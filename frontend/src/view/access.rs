//! What another tool needs in order to connect: paths, and never a token.

use paradyn_api::pb::{Access, Port};
use serde_json::{Value, json};

pub fn json(access: &Access) -> Value {
    let port = |Port { addresses, certificate_file, token_file }: &Port| json!({"addresses": addresses, "certificate_file": certificate_file, "token_file": token_file});
    let given = |path: &String| Some(path.clone()).filter(|path| !path.is_empty());
    json!({
        "socket": given(&access.socket), "contact_file": given(&access.contact_file),
        "tls": access.tls.as_ref().map(port), "prometheus": access.prometheus.as_ref().map(port),
    })
}

pub fn lines(access: &Access) -> impl Iterator<Item = String> {
    let socket = (!access.socket.is_empty()).then(|| format!("gRPC: unix://{}", access.socket));
    let tls =
        |port: &Port| format!("gRPC with TLS: {}{}", port.addresses.join(" or "), files(port));
    let ports = [access.tls.as_ref().map(tls), access.prometheus.as_ref().map(prometheus)];
    socket.into_iter().chain(ports.into_iter().flatten())
}

pub fn prometheus(port: &Port) -> String {
    let address = port.addresses.first().map_or("", String::as_str);
    format!("Prometheus: https://{address}/metrics{}", files(port))
}

fn files(port: &Port) -> String {
    format!(", certificate in {}, token in {}", port.certificate_file, port.token_file)
}
