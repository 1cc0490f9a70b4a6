//! The web page as one piece of HTML, which loads nothing. The build script embeds the modules and
//! style sheets of `web/`, and the npm packages that they import.

const FRAME: &str = include_str!("../../../web/index.html");
const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/style.css"));
const IMPORTS: &str = include_str!(concat!(env!("OUT_DIR"), "/imports.json"));
const LICENCES: &str = include_str!(concat!(env!("OUT_DIR"), "/licences.txt"));

/// Only the page's own scripts run, and no text can become markup.
const POLICY: &str = "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; \
                      require-trusted-types-for 'script'";

/// The page, which asks its server unless it has `saved` answers, a JSON object. `nonce` must be
/// random, and of letters and digits.
pub fn html(nonce: &str, saved: Option<&str>) -> String {
    let server = if saved.is_some() { "'none'" } else { "'self'" };
    // In JSON a `<` can only stand within a string, so it can be spelt in a way that ends no element.
    let saved = saved.map(|json| json.replace('<', "\\u003c"));
    let saved =
        saved.map(|it| format!(r#"<script type="application/json" id="saved">{it}</script>"#));
    let embedded = format!(
        r#"<meta http-equiv="Content-Security-Policy" content="{POLICY}; connect-src {server}; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'" />
<!--
{LICENCES}-->
<style nonce="{nonce}">{STYLE}</style>
<script nonce="{nonce}" type="importmap">{IMPORTS}</script>
<script nonce="{nonce}" type="module">import "page/main.js";</script>
{}"#,
        saved.unwrap_or_default()
    );
    FRAME.replacen("<!-- embedded -->", &embedded, 1)
}
