//! Documentation sites that would publish the layer, which lies in `docs/`. Their configurations are often programs,
//! so they are searched as text and never run.

use std::path::Path;

use crate::model::lang::LAYER;
use crate::store::disk;

/// A site whose sources include the layer, and whose configuration does not leave it out.
#[derive(Debug, PartialEq, Eq)]
pub struct Site {
    generator: &'static str,
    /// Its configuration file within the project, which need not exist yet.
    pub file: String,
    /// What that file has to say.
    line: String,
}

impl Site {
    pub fn risk(&self) -> String {
        format!("{} would publish {LAYER}, with every task and session id", self.generator)
    }

    pub fn remedy(&self) -> String {
        format!("exclude it in {}, with: {}", self.file, self.line)
    }
}

struct Generator {
    name: &'static str,
    /// The names that its configuration file may have. It is looked for in each of [`SITE_FOLDERS`].
    files: &'static [&'static str],
    /// The setting that names the folder of its sources, and that setting's default.
    sources: (&'static str, &'static str),
    /// The setting that leaves files out.
    excludes: &'static str,
    /// That setting with its value, in which `PATH` is the layer's path among the sources.
    line: &'static str,
}

const SITE_FOLDERS: [&str; 4] = ["", "docs/", "website/", "site/"];

const VITEPRESS: Generator = Generator {
    name: "VitePress",
    files: &[
        ".vitepress/config.mts",
        ".vitepress/config.ts",
        ".vitepress/config.mjs",
        ".vitepress/config.js",
        ".vitepress/config/index.mts",
        ".vitepress/config/index.ts",
        ".vitepress/config/index.mjs",
        ".vitepress/config/index.js",
    ],
    sources: ("srcDir", "."),
    excludes: "srcExclude",
    line: "srcExclude: ['PATH/**']",
};
const JEKYLL: Generator = Generator {
    name: "Jekyll",
    files: &["_config.yml", "_config.yaml"],
    sources: ("source", "."),
    excludes: "exclude",
    line: "exclude: [PATH]",
};
const GENERATORS: [Generator; 7] = [
    VITEPRESS,
    JEKYLL,
    Generator {
        name: "MkDocs",
        files: &["mkdocs.yml", "mkdocs.yaml"],
        sources: ("docs_dir", "docs"),
        excludes: "exclude_docs",
        line: "exclude_docs: /PATH/",
    },
    Generator {
        name: "Docusaurus",
        files: &["docusaurus.config.js", "docusaurus.config.ts", "docusaurus.config.mjs", "docusaurus.config.cjs"],
        sources: ("path", "docs"),
        excludes: "exclude",
        line: "docs: { exclude: ['PATH/**', '**/_*', '**/_*/**'] }",
    },
    Generator {
        name: "VuePress",
        files: &[".vuepress/config.js", ".vuepress/config.ts", ".vuepress/config.mjs"],
        sources: ("source", "."),
        excludes: "pagePatterns",
        line: "pagePatterns: ['**/*.md', '!.vuepress', '!node_modules', '!PATH']",
    },
    Generator {
        name: "Hugo",
        files: &["hugo.toml", "config.toml"],
        sources: ("contentDir", "content"),
        excludes: "ignoreFiles",
        line: "ignoreFiles = ['/PATH/']",
    },
    Generator {
        name: "Hugo",
        files: &["hugo.yaml", "hugo.yml", "config.yaml"],
        sources: ("contentDir", "content"),
        excludes: "ignoreFiles",
        line: "ignoreFiles: ['/PATH/']",
    },
];

/// Every site of the project that would publish the layer.
pub fn publishing(root: &Path) -> Vec<Site> {
    let read = |file: &str| disk::read_text(&root.join(file), disk::RECORD_LIMIT).ok().flatten();
    let package = read("package.json").unwrap_or_default();
    let mut sites = Vec::new();
    for generator in &GENERATORS {
        for folder in SITE_FOLDERS {
            let mut files = generator.files.iter().map(|name| format!("{folder}{name}"));
            let found = files.find_map(|file| Some((read(&file)?, file)));
            // These two also build `docs/` with no configuration at all. GitHub Pages runs Jekyll unless told not to.
            let is_in_use = match generator.name {
                _ if folder != "docs/" => false,
                name if name == VITEPRESS.name => package.contains("vitepress build docs"),
                name if name == JEKYLL.name => {
                    root.join("docs/CNAME").exists() && !root.join("docs/.nojekyll").exists()
                }
                _ => false,
            };
            let implied = is_in_use.then(|| (String::new(), format!("{folder}{}", generator.files[0])));
            sites.extend(found.or(implied).and_then(|(text, file)| generator.site(folder, file, &text)));
        }
    }
    // Hexo's configuration has the same name as Jekyll's, and its sources lie elsewhere.
    sites.retain(|site| site.generator != JEKYLL.name || !package.contains("\"hexo\""));
    sites
}

impl Generator {
    fn site(&self, folder: &str, file: String, configuration: &str) -> Option<Site> {
        let (setting, default) = self.sources;
        let mut named: Vec<_> = values(configuration, setting).iter().filter_map(|value| first_word(value)).collect();
        // Docusaurus has a `path` for each of its plugins, so finding one does not rule out the default.
        if named.is_empty() || setting == "path" {
            named.push(default.to_owned());
        }
        let path = named.iter().find_map(|sources| layer_within(&format!("{folder}{sources}")))?;
        let is_excluded = values(configuration, self.excludes).iter().any(|value| names_the_layer(value, &path));
        (!is_excluded).then(|| Site { generator: self.name, file, line: self.line.replace("PATH", &path) })
    }
}

/// The layer's path from this folder of the project, if it lies below it.
fn layer_within(folder: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    let prefix: String = parts.iter().map(|part| format!("{part}/")).collect();
    LAYER.strip_prefix(&prefix).map(str::to_owned)
}

/// Whether a list of patterns has one for the layer, or for the `docs` folder above it.
fn names_the_layer(patterns: &str, path: &str) -> bool {
    let words = patterns.split(|c: char| c.is_whitespace() || "'\"`[],".contains(c));
    words
        .map(|word| word.trim_matches(['/', '*', '!', '.', '^', '$']))
        .any(|word| !word.is_empty() && (word == LAYER || path.split('/').any(|part| part == word)))
}

/// What follows each `setting:` or `setting =`, up to the end of its list or of the lines that are indented below it.
fn values(configuration: &str, setting: &str) -> Vec<String> {
    let is_comment = |line: &&str| line.trim_start().starts_with('#') || line.trim_start().starts_with("//");
    let lines: Vec<_> = configuration.lines().filter(|line| !is_comment(line)).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut found = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let Some((before, after)) = line.split_once(setting) else { continue };
        let Some(start) = after.trim_start_matches(['"', '\'', ' ']).strip_prefix([':', '=']) else { continue };
        if before.ends_with(|c: char| c.is_alphanumeric() || c == '_') {
            continue;
        }
        let goes_on = |next: &&&str| {
            next.trim().is_empty() || indent(next) > indent(line) || next.trim_start().starts_with(['-', '\'', '"'])
        };
        let mut value = start.to_owned();
        value.extend(lines[number + 1..].iter().take_while(goes_on).flat_map(|next| ["\n", next]));
        found.push(value.split(']').next().unwrap_or_default().to_owned());
    }
    found
}

fn first_word(value: &str) -> Option<String> {
    value.split(|c: char| c.is_whitespace() || "'\"`,".contains(c)).find(|word| !word.is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(name: &str, folder: &str, configuration: &str) -> Option<String> {
        let generator = GENERATORS.iter().find(|generator| generator.name == name).unwrap();
        generator.site(folder, String::new(), configuration).map(|site| site.line)
    }

    #[test]
    fn the_line_fits_where_the_sources_lie_and_ends_the_warning() {
        let cases = [
            ("MkDocs", "", "site_name: A\n# exclude_docs: /collaboration/", "exclude_docs: /collaboration/"),
            ("MkDocs", "docs/", "docs_dir: .\nnav:\n  - collaboration", "exclude_docs: /collaboration/"),
            ("VitePress", "docs/", "srcExclude: ['a.md'], title: 'collaboration'", "srcExclude: ['collaboration/**']"),
            ("VitePress", "", "export default {}", "srcExclude: ['docs/collaboration/**']"),
            ("VitePress", "", "export default { srcDir: './docs' }", "srcExclude: ['collaboration/**']"),
            ("Jekyll", "", "exclude:\n- collaboration-guide.md", "exclude: [docs/collaboration]"),
            ("Hugo", "", "contentDir = \"docs\"", "ignoreFiles = ['/collaboration/']"),
        ];
        for (name, folder, configuration, expected) in cases {
            assert_eq!(line(name, folder, configuration).as_deref(), Some(expected), "{configuration}");
            assert_eq!(line(name, folder, &format!("{configuration}\n{expected}\n")), None);
        }
        assert!(line("Docusaurus", "website/", "docs: {\n  path: '../docs',\n}").is_some());
    }

    #[test]
    fn a_site_with_other_sources_or_its_own_exclusion_is_left_alone() {
        let cases = [
            ("MkDocs", "", "docs_dir: manual"),
            ("MkDocs", "", "exclude_docs: |\n  drafts/\n\n  collaboration/\ntheme: a"),
            ("Jekyll", "", "exclude:\n- Gemfile\n- docs/"),
            ("VitePress", "docs/", "  srcExclude: [\n    '**/collaboration/**',\n  ],"),
            ("Docusaurus", "website/", "docs: { sidebarPath: '../docs' }"),
            ("Hugo", "", "title = 'docs'"),
        ];
        for (name, folder, configuration) in cases {
            assert_eq!(line(name, folder, configuration), None, "{configuration}");
        }
    }
}
