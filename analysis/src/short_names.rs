//! Shortens long C++ names to the parts that distinguish them.
//!
//! The types of integer literals are removed, and so are the parameters unless the name is overloaded. A name that is
//! still too long is split into tokens and inserted in a trie with the other instances of its template, and only the
//! tokens at which the trie branches are kept. Each omission is marked `…`, which a
//! [`KernelPattern`](crate::KernelPattern) treats as a wildcard.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::names::{ELLIPSIS, strip_literal_types, strip_parameters};

/// A short form, of at most `width` characters, for each name in `shown`. It is unique among `all` if `width` permits,
/// and otherwise among `shown`.
pub fn shorten_names<'a>(
    shown: impl IntoIterator<Item = &'a str>,
    all: impl IntoIterator<Item = &'a str>,
    width: usize,
) -> HashMap<&'a str, String> {
    let mut groups: BTreeMap<&str, TemplateGroup> = BTreeMap::new();
    for name in shown {
        groups.entry(get_template_name(name)).or_default().shown.insert(name);
    }
    for name in all {
        if let Some(group) = groups.get_mut(get_template_name(name)) {
            group.all.insert(name);
        }
    }
    let templates: Vec<&str> = groups.keys().copied().collect();
    let brief_templates = keep_distinguishing_tokens(&templates, &['_', ':']);
    let shortened = groups.into_iter().zip(brief_templates);
    shortened.flat_map(|((template, group), brief)| group.shorten_all(template, &brief, width)).collect()
}

/// `ns::gemm` of `ns::gemm<float>(float*)`.
fn get_template_name(name: &str) -> &str {
    let start = name.rfind("namespace)").filter(|&offset| !name[..offset].contains('<')).unwrap_or(0);
    name[start..].find(['<', '(']).map_or(name, |end| &name[..start + end])
}

/// The instances and overloads of one template.
#[derive(Default)]
struct TemplateGroup<'a> {
    shown: BTreeSet<&'a str>,
    all: BTreeSet<&'a str>,
}

impl<'a> TemplateGroup<'a> {
    fn shorten_all(mut self, template: &str, brief_template: &str, width: usize) -> Vec<(&'a str, String)> {
        self.all.extend(&self.shown);
        let mut overloads: HashMap<&str, usize> = HashMap::new();
        for name in &self.all {
            *overloads.entry(strip_parameters(name)).or_default() += 1;
        }
        let get_full_suffix = |name: &'a str| {
            let plain = Some(strip_parameters(name)).filter(|bare_name| overloads[bare_name] == 1).unwrap_or(name);
            strip_literal_types(plain.get(template.len()..).unwrap_or(""))
        };
        let shorten_suffixes = |names: &BTreeSet<&'a str>| {
            let suffixes: Vec<_> = names.iter().map(|name| get_full_suffix(name)).collect();
            let brief = keep_distinguishing_tokens(&suffixes, &['<', '>', '(', ')', ' ', ':']);
            names.iter().copied().zip(brief).collect::<HashMap<_, _>>()
        };
        let (among_all, among_shown) = (shorten_suffixes(&self.all), shorten_suffixes(&self.shown));
        let unqualified = template
            .rsplit_once("::")
            .map_or_else(|| template.to_owned(), |(_, last_segment)| format!("{ELLIPSIS}{last_segment}"));
        let shorten = |&name: &&'a str| {
            let suffixes = [&*get_full_suffix(name), &among_all[name], &among_shown[name]];
            let candidates =
                suffixes.iter().flat_map(|suffix| [template, &unqualified].map(|prefix| format!("{prefix}{suffix}")));
            let fitting = candidates.into_iter().find(|short| short.chars().count() <= width);
            let make_fallback = || {
                let prefix_width = width.saturating_sub(suffixes[2].chars().count()).max(width / 2);
                let prefix = if brief_template.matches(ELLIPSIS).count() > 1 { brief_template } else { &unqualified };
                elide_middle(&(elide_middle(prefix, prefix_width) + suffixes[2]), width)
            };
            (name, fitting.unwrap_or_else(make_fallback))
        };
        self.shown.iter().map(shorten).collect()
    }
}

/// For each text: its first token, the tokens in which it differs from the others, and a closing bracket.
fn keep_distinguishing_tokens(texts: &[impl AsRef<str>], separators: &[char]) -> Vec<String> {
    let tokens: Vec<Vec<&str>> = texts.iter().map(|text| text.as_ref().split_inclusive(separators).collect()).collect();
    let mut short = vec![String::new(); texts.len()];
    let mut pending = vec![((0..texts.len()).collect::<Vec<_>>(), 0)];
    while let Some((members, depth)) = pending.pop() {
        let mut branches: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
        for member in members {
            branches.entry(tokens[member].get(depth).copied()).or_default().push(member);
        }
        let is_branching = branches.len() > 1;
        for (token, members) in branches {
            let Some(token) = token else { continue };
            for &member in &members {
                let short = &mut short[member];
                if is_branching || depth == 0 {
                    short.push_str(token.trim_end());
                    continue;
                }
                if !short.ends_with(ELLIPSIS) {
                    short.push(ELLIPSIS);
                }
                let is_last = depth + 1 == tokens[member].len();
                short.extend(token.chars().next_back().filter(|end| is_last && matches!(end, '>' | ')')));
            }
            pending.push((members, depth + 1));
        }
    }
    short
}

/// Keeps both ends, since generated names often differ only in their last letters.
fn elide_middle(text: &str, width: usize) -> String {
    let len = text.chars().count();
    if len <= width {
        return text.to_owned();
    }
    let (start, end) = (width / 2, width.saturating_sub(width / 2 + 1));
    text.chars().take(start).chain([ELLIPSIS]).chain(text.chars().skip(len - end)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::KernelPattern;

    fn shorten_and_check(names: &[&str], width: usize) -> Vec<String> {
        let short = shorten_names(names.iter().copied(), names.iter().copied(), width);
        for name in names {
            assert!(KernelPattern::new(&short[name]).matches(name, ""), "{} does not select {name}", short[name]);
        }
        names.iter().map(|name| short[name].clone()).collect()
    }

    #[test]
    fn parameters_are_kept_only_for_overloads() {
        assert_eq!(
            shorten_and_check(&["add(int*)", "add(float*)", "mul<(unsigned int)4>(int*)"], 40),
            ["add(int*)", "add(float*)", "mul<4>"]
        );
    }

    #[test]
    fn long_instances_keep_distinguishing_arguments() {
        let format_name =
            |tile, ty| format!("lib::gemm<Layout<1, 2, 3>, Tile<{tile}, 8>, Policy<Default, Default>, {ty}>(Params)");
        let names = [format_name(64, "float"), format_name(128, "float"), format_name(128, "double")];
        let short = shorten_and_check(&names.each_ref().map(String::as_str), 30);
        assert_eq!(short, ["lib::gemm<…64,…>", "lib::gemm<…128,…float>", "lib::gemm<…128,…double>"]);
    }

    #[test]
    fn generated_names_keep_distinguishing_tokens() {
        let names = [64, 128].map(|tile| format!("Cijk_Ailk_Bljk_HHS_BH_MT{tile}x32_{}WG16", "AF0EM1_".repeat(9)));
        assert_eq!(
            shorten_and_check(&names.each_ref().map(String::as_str), 30),
            ["Cijk_…MT64x32_…", "Cijk_…MT128x32_…"]
        );
    }

    #[test]
    fn short_name_does_not_exceed_width() {
        let long = format!("(anonymous namespace)::{}é_v2(int)", "k".repeat(2000));
        let [short] = &shorten_and_check(&[&long], 20)[..] else { panic!("expected one short name") };
        assert_eq!(short.chars().count(), 20);
        assert!(short.ends_with("é_v2"));
    }
}
