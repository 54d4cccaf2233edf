//! ROS message definitions, as bags carry them: the type itself, then each type that it uses.

use super::shape::{Library, Member, Packing, Scalar, Shape};

/// For ROS 2 bags from before Iron, which hold no definitions.
pub(super) const STANDARD: &str = include_str!("standard.msg");

/// `nav_msgs/msg/Odometry`, and `nav_msgs::msg::Odometry`, as `nav_msgs/Odometry`.
pub(super) fn short_name(name: &str) -> String {
    name.trim_start_matches("::").replace("::", "/").replace("/msg/", "/")
}

/// A type such as `float64[36]`, `string<=8` or `Point[<=3]`, and a field's name.
pub(super) fn member(kind: &str, name: &str) -> Result<Member, String> {
    let mut parts = kind.split('[');
    let base = parts.next().and_then(|base| base.split("<=").next()).unwrap_or_default();
    let length = |part: &str| match part.strip_suffix(']') {
        Some(bound) if bound.is_empty() || bound.starts_with("<=") => Ok(None),
        bound => bound
            .and_then(|bound| bound.parse().ok())
            .map(Some)
            .ok_or_else(|| format!("`{}` is not a type", kind.escape_debug())),
    };
    Ok(Member {
        name: name.into(),
        kind: base.into(),
        lists: parts.map(length).collect::<Result<_, _>>()?,
    })
}

/// The name of a type that a definition in `package` mentions.
fn qualified(kind: &str, package: &str) -> String {
    match kind {
        "Header" => "std_msgs/Header".into(),
        _ if kind.contains('/') => short_name(kind),
        "string" | "wstring" | "byte" | "time" | "duration" => kind.into(),
        _ if Scalar::named(kind).is_some() => kind.into(),
        _ => format!("{package}/{kind}"),
    }
}

/// `first` names the type that the text begins with.
fn library(first: &str, text: &str) -> Result<Library, String> {
    let mut library = Library::default();
    for (name, kind) in [("time", "uint32"), ("duration", "int32")] {
        library.types.insert(name.into(), vec![member(kind, "sec")?, member(kind, "nanosec")?]);
    }
    let (mut name, mut members) = (first.to_owned(), Vec::new());
    for line in text.lines().chain(["MSG:"]) {
        let line = line.split('#').next().unwrap_or_default().trim();
        if let Some(next) = line.strip_prefix("MSG:") {
            let name = std::mem::replace(&mut name, short_name(next.trim()));
            library.types.entry(name).or_insert(std::mem::take(&mut members));
            continue;
        }
        let mut words = line.split_whitespace();
        let (Some(kind), Some(field)) = (words.next(), words.next()) else { continue };
        let is_constant =
            field.contains('=') || words.next().is_some_and(|word| word.starts_with('='));
        if !is_constant {
            let member = member(kind, field)?;
            let package = name.split('/').next().unwrap_or_default();
            members.push(Member { kind: qualified(&member.kind, package), ..member });
        }
    }
    Ok(library)
}

/// A service's events are filed under the text of its `.srv`, whose request and response they wrap.
fn service_event(name: &str, text: &str) -> Result<Shape, String> {
    let is_divider = |line: &&str| line.trim() == "---";
    let request = text.lines().take_while(|line| !is_divider(line)).collect::<Vec<_>>().join("\n");
    let rest =
        text.lines().skip_while(|line| !is_divider(line)).skip(1).collect::<Vec<_>>().join("\n");
    let service =
        name.strip_suffix("_Event").ok_or("its definition is that of a service or an action")?;
    let whole = format!(
        "service_msgs/EventInfo info\n{service}_Request[<=1] request\n{service}_Response[<=1] response\n\
        MSG: service_msgs/EventInfo\nuint8 event_type\ntime stamp\nuint8[16] client_gid\nint64 sequence_number\n\
        MSG: {service}_Request\n{request}\nMSG: {service}_Response\n{rest}"
    );
    library(name, &whole)?.shape(name, Packing::Cdr)
}

/// `language` is `ros1msg`, `ros2msg` or `ros2idl`, or empty if the recording has no definition.
pub(super) fn shape(name: &str, language: &str, text: &str) -> Result<Shape, String> {
    let name = short_name(name);
    let standard = || {
        let lacking =
            |_| "the recording has no definition of it, and it is not a standard type".into();
        library("", STANDARD)?.shape(&name, Packing::Cdr).map_err(lacking)
    };
    match language {
        "ros1msg" => library(&name, text)?.shape(&name, Packing::Ros1),
        "ros2msg" if text.is_empty() => {
            standard().or_else(|_: String| library(&name, "")?.shape(&name, Packing::Cdr))
        }
        "ros2msg" if text.lines().any(|line| line.trim() == "---") => service_event(&name, text),
        "ros2msg" => library(&name, text)?.shape(&name, Packing::Cdr),
        "ros2idl" | "omgidl" => super::idl::library(text)?.shape(&name, Packing::Cdr),
        "" | "unknown" => standard(),
        _ => Err(format!("its schema is `{language}`, and only those of ROS can be read")),
    }
}
