#include "orchestrator/remediation/policies/yaml_editor.hpp"

#include <algorithm>
#include <optional>

#include <yaml-cpp/yaml.h>

namespace requal::policies {

struct Span {
  size_t begin = 0;
  size_t end = 0;
};

struct Splice {
  Span span;
  std::string text;
};

namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kWidth = 100;
// Stands where something was erased, until the lines that this left empty are dropped.
constexpr char kGap = '\0';

bool is_flow(const YAML::Node& node) { return node.Style() == YAML::EmitterStyle::Flow; }

size_t begin_of(const YAML::Node& node) { return node.Mark().pos; }

size_t line_begin(const std::string& text, size_t at) {
  return at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
}

size_t line_end(const std::string& text, size_t at) {
  return std::min(text.find('\n', at), text.size());
}

bool starts_comment(const std::string& text, size_t at) {
  return text[at] == '#' && (at == 0 || contains(" \t\n", text.substr(at - 1, 1)));
}

// The text holds a '\0' at its end, which stops this.
size_t next_token(const std::string& text, size_t at) {
  while (text[at] == '#' || text[at] == ' ' || text[at] == '\t' || text[at] == '\n') {
    at = text[at] == '#' ? line_end(text, at) : at + 1;
  }
  return at;
}

// yaml-cpp says only where a node begins.
size_t end_of(const std::string& text, const YAML::Node& node) {
  const size_t begin = begin_of(node);
  if (begin >= text.size()) {
    throw UneditableYaml();
  }
  if (node.IsScalar()) {
    const std::string quote =
        text[begin] == '"' || text[begin] == '\'' ? text.substr(begin, 1) : "";
    const std::string written = quote + node.Scalar() + quote;
    if (text.compare(begin, written.size(), written) != 0) {
      throw UneditableYaml();
    }
    return begin + written.size();
  }
  size_t end = begin + 1;
  for (const auto& child : node) {
    end = end_of(text, node.IsMap() ? child.second : static_cast<const YAML::Node&>(child));
  }
  if (is_flow(node)) {
    end = next_token(text, end);
    end = text[end] == ',' ? next_token(text, end + 1) : end;
    if (text[end++] != (node.IsMap() ? '}' : ']')) {
      throw UneditableYaml();
    }
  }
  if (end <= begin || node.IsNull()) {
    throw UneditableYaml();
  }
  return end;
}

// Each from its key or its dash.
std::vector<Span> spans_in(const std::string& text, const YAML::Node& node) {
  std::vector<Span> spans;
  for (const auto& child : node) {
    if (node.IsMap()) {
      spans.push_back({begin_of(child.first), end_of(text, child.second)});
    } else if (is_flow(node)) {
      spans.push_back({begin_of(child), end_of(text, child)});
    } else {
      spans.push_back({spans.empty() ? begin_of(node) : next_token(text, spans.back().end),
                       end_of(text, child)});
    }
  }
  return spans;
}

std::string margin_at(const std::string& text, size_t at) {
  return "\n" + std::string(at - line_begin(text, at), ' ');
}

// Of a key or a place in a list.
std::optional<YAML::Node> child_of(const YAML::Node& node, const std::string& step) {
  if (node.IsSequence()) {
    const size_t place = std::stoul(step);
    return place < node.size() ? std::optional(node[place]) : std::nullopt;
  }
  for (const auto& entry : node) {
    if (lower(entry.first.Scalar()) == step) {
      return entry.second;
    }
  }
  return std::nullopt;
}

// Breaks a long list after its commas.
void append_wrapped(std::string& out, std::string_view text) {
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(", ", 1));
    text.remove_prefix(piece.size());
    const size_t line = line_begin(out, out.size());
    if (!piece.starts_with(", ") ||
        out.size() - line + piece.substr(0, piece.find('\n')).size() < kWidth - 2) {
      out += piece;
      continue;
    }
    const size_t content = out.find_first_not_of(' ', line);
    const bool is_continued = out.find_first_of(":[", line) == std::string::npos;
    out += ",\n" + std::string(content - line + (is_continued ? 0 : 4), ' ');
    out += piece.substr(2);
  }
}

std::string without_gaps(const std::string& text) {
  std::string out;
  for (size_t at = 0; at < text.size(); at = line_end(text, at) + 1) {
    std::string line = text.substr(at, line_end(text, at) + 1 - at);
    if (std::erase(line, kGap) == 0 || !trim(line).empty()) {
      out += line;
    }
  }
  return out;
}

std::string as_read(std::string_view text) {
  text.remove_prefix(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  return replace_all(std::string(text), "\r\n", "\n");
}

YAML::Node root_of(const std::string& text) {
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    if (document.IsMap()) {
      return document;
    }
  }
  throw UneditableYaml();
}

void emit_plainly(YAML::Emitter& out, const YAML::Node& node, int depth) {
  if (node.IsScalar()) {
    out << node.Scalar();
    return;
  }
  out << (depth < 2 ? YAML::Block : YAML::Flow) << (node.IsMap() ? YAML::BeginMap : YAML::BeginSeq);
  for (const auto& child : node) {
    if (node.IsMap()) {
      out << YAML::Key << child.first.Scalar() << YAML::Value;
    }
    emit_plainly(out, node.IsMap() ? child.second : static_cast<const YAML::Node&>(child),
                 depth + 1);
  }
  out << (node.IsMap() ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

struct YamlEditor::Document {
  std::string text;
  YAML::Node root;
  bool has_byte_order_mark = false;
  bool has_crlf = false;
  std::vector<Splice> splices;
  std::set<Path> filled;  // mappings that were empty, and have been given a key

  [[nodiscard]] std::optional<YAML::Node> find(const Path& path) const {
    std::optional<YAML::Node> node = root;
    for (const std::string& step : path) {
      const std::optional<YAML::Node> child = node ? child_of(*node, step) : std::nullopt;
      node.reset();  // or to assign would change the tree
      node = child;
    }
    return node;
  }

  [[nodiscard]] YAML::Node at(const Path& path) const {
    if (const std::optional<YAML::Node> node = find(path)) {
      return *node;
    }
    throw UneditableYaml();
  }

  void insert(size_t place, const std::string& added) {
    splices.push_back({{place, place}, added});
  }

  // The comments in it stay.
  void erase(Span span) {
    std::string kept(1, kGap);
    for (size_t place = span.begin; place < span.end; ++place) {
      if (starts_comment(text, place)) {
        const size_t resumes =
            std::min(text.find_first_not_of(' ', line_end(text, place) + 1), span.end);
        const bool needs_space = kept.size() == 1 && text[span.begin - 1] != ' ';
        kept += (needs_space ? " " : "") + text.substr(place, resumes - place) + kGap;
        place = resumes - 1;
      }
    }
    splices.push_back({span, kept});
  }

  // With the commas that they need no longer.
  void erase_from_flow(const std::vector<Span>& spans, const std::set<size_t>& dropped) {
    size_t tail = spans.size();
    while (tail > 0 && dropped.contains(tail - 1)) {
      --tail;
    }
    for (const size_t place : dropped) {
      if (place < tail) {
        erase({spans[place].begin, spans[place + 1].begin});
      }
    }
    if (tail < spans.size()) {
      erase({tail == 0 ? spans[0].begin : spans[tail - 1].end, spans.back().end});
    }
  }
};

YamlEditor::YamlEditor(std::string_view text)
    : document_(std::make_unique<Document>(as_read(text), root_of(as_read(text)),
                                           text.starts_with(kByteOrderMark),
                                           contains(text, "\r\n"))) {}

YamlEditor::~YamlEditor() = default;

bool YamlEditor::has(const Path& path) const { return document_->find(path).has_value(); }

void YamlEditor::set(const Path& mapping, const std::string& key, const std::string& value) {
  Document& it = *document_;
  const YAML::Node node = it.at(mapping);
  if (const std::optional<YAML::Node> old = child_of(node, key)) {
    it.splices.push_back({{begin_of(*old), end_of(it.text, *old)}, value});
    return;
  }
  // A list of mappings reads better with a line for each.
  const std::string entry =
      value.starts_with("[{") && !is_flow(node)
          ? key + ":" + margin_at(it.text, begin_of(node)) + "  - " +
                replace_all(value.substr(1, value.size() - 2), "}, {",
                            "}" + margin_at(it.text, begin_of(node)) + "  - {")
          : key + ": " + value;
  for (const auto& each : node) {
    if (const size_t place = begin_of(each.first); lower(each.first.Scalar()) == "end") {
      it.insert(place, entry + (is_flow(node) ? ", " : margin_at(it.text, place)));
      return;
    }
  }
  const std::vector<Span> spans = spans_in(it.text, node);
  if (spans.empty()) {
    it.insert(begin_of(node) + 1, (it.filled.insert(mapping).second ? "" : ", ") + entry);
  } else if (is_flow(node)) {
    it.insert(spans.back().end, ", " + entry);
  } else {
    it.insert(line_end(it.text, spans.back().end), margin_at(it.text, spans[0].begin) + entry);
  }
}

void YamlEditor::remove(const Path& mapping, const std::string& key) {
  Document& it = *document_;
  const YAML::Node node = it.at(mapping);
  std::vector<Span> spans;
  size_t place = 0;
  for (const auto& each : node) {
    const bool is_it = lower(each.first.Scalar()) == key;
    place = is_it ? spans.size() : place;
    spans.push_back(
        {begin_of(each.first), is_it || is_flow(node) ? end_of(it.text, each.second) : 0});
  }
  // The next key of a block takes the first one's place after a dash.
  if (is_flow(node) || (place == 0 && !mapping.empty())) {
    it.erase_from_flow(spans, {place});
  } else {
    it.erase(spans.at(place));
  }
}

void YamlEditor::edit_list(const Path& list, const std::set<size_t>& dropped,
                           const Strings& added) {
  Document& it = *document_;
  const YAML::Node node = it.at(list);
  if (node.IsScalar()) {
    const Span span{begin_of(node), end_of(it.text, node)};
    const std::string kept = it.text.substr(span.begin, span.end - span.begin) + ", ";
    it.splices.push_back({span, "[" + (dropped.empty() ? kept : "") + join(added) + "]"});
    return;
  }
  const std::vector<Span> spans = spans_in(it.text, node);
  if (is_flow(node)) {
    it.erase_from_flow(spans, dropped);
    if (!added.empty()) {
      it.insert(spans.empty() ? begin_of(node) + 1 : spans.back().end,
                (dropped.size() == spans.size() ? "" : ", ") + join(added));
    }
    return;
  }
  for (const size_t place : dropped) {
    it.erase(spans.at(place));
  }
  for (const std::string& item : added) {
    it.insert(line_end(it.text, spans.back().end),
              margin_at(it.text, spans[0].begin) + "- " + item);
  }
}

std::string YamlEditor::text() const {
  const Document& it = *document_;
  std::vector<Splice> splices = it.splices;
  std::ranges::stable_sort(splices, {}, [](const Splice& splice) {
    return std::pair(splice.span.begin, splice.span.end);
  });
  std::string out;
  size_t done = 0;
  for (const Splice& splice : splices) {
    if (splice.span.begin < done) {
      throw UneditableYaml();
    }
    out += it.text.substr(done, splice.span.begin - done);
    if (splice.text.starts_with(kGap)) {
      out += splice.text;
    } else {
      append_wrapped(out, splice.text);
    }
    done = splice.span.end;
  }
  out = without_gaps(out + it.text.substr(done));
  return std::string(it.has_byte_order_mark ? kByteOrderMark : "") +
         (it.has_crlf ? replace_all(out, "\n", "\r\n") : out);
}

std::string plain_yaml(std::string_view text) {
  const std::string source = as_read(text);
  std::string comments;
  for (size_t at = 0; at < source.size(); ++at) {
    if (starts_comment(source, at)) {
      comments += source.substr(at, line_end(source, at) - at) + "\n";
      at = line_end(source, at);
    }
  }
  YAML::Emitter out;
  emit_plainly(out, root_of(source), 0);
  return comments + out.c_str() + "\n";
}

}  // namespace requal::policies
