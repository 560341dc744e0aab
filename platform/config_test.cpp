#include "platform/config.hpp"

#include "platform/json.hpp"
#include "platform/testing.hpp"
#include "platform/text_file.hpp"

namespace requal {
namespace {

std::string refusal_of(const std::string& text) {
  return refusal([&] { ConfigNode::parse(text, "f.yaml", 1); });
}

TEST(Config, KeysAreReadInAnyCase) {
  EXPECT_EQ(ConfigNode::parse("Name: x\nEND: True\n", "f.yaml", 1).text_at("name"), "x");
}

TEST(Config, ComplaintsNameTheLine) {
  EXPECT_EQ(refusal_of("a: 1\nA: 2\nend: true\n"), "f.yaml:2: the key 'a' is given twice");
  EXPECT_THAT(refusal_of("a: 1\nb: [2,\n"), AllOf(HasSubstr("f.yaml:2:"), HasSubstr("cut off")));
  EXPECT_THAT(refusal_of("a:\n\tb: 1\n\tc: 2\nend: true\n"),
              HasSubstr("f.yaml:2: YAML is indented"));
  EXPECT_THAT(refusal_of("a: 1\nversion: 2\nend: true\n"),
              HasSubstr("f.yaml:2: this requal reads up to"));
  EXPECT_THAT(refusal_of("end: true\n---\nb: 1\n"), HasSubstr("f.yaml:3: a second YAML document"));
}

TEST(Config, VersionAndEndAreOptional) {
  EXPECT_EQ(ConfigNode::parse("name: x", "f.yaml", 1).text_at("name"), "x");
  EXPECT_THAT(refusal_of("name: x\nend: tr"), HasSubstr("f.yaml:2: 'end' must be true"));
  EXPECT_THAT(refusal_of("# name: x\n"), HasSubstr("empty"));
}

TEST(Config, ARangeWithNoQuotesIsExplained) {
  for (const std::string value : {">=28.39", "[>=28.39]"}) {
    EXPECT_THAT(refusal_of("a: 1\nfirmware: " + value + "\nb: 2\n"),
                HasSubstr("f.yaml:2: a value that starts with '>' needs quotes"));
  }
}

TEST(Config, WhatIsWrittenReadsBackTheSame) {
  const Strings odd{">=1, <2", "a: b # c", "null", "", "*x", "0000:1a:00.0", "two\nlines", "µ'\""};
  const ConfigNode root = ConfigNode::parse(
      "a: {b: {c: " + encode(odd) + "}, d: " + encode(odd) + "}\ne: []\nf: {}", "f.yaml", 1);
  const ConfigNode copy = ConfigNode::parse(root.yaml(), "copy.yaml", 1);
  EXPECT_EQ(copy.at("a").at("b").texts_at("c"), odd);
  EXPECT_EQ(copy.at("a").texts_at("d"), odd);
  EXPECT_THAT(copy.items_at("e"), IsEmpty());
  EXPECT_THAT(copy.entries_at("f"), IsEmpty());
}

TEST(Config, AnotherProgramsFileNeedsNoClosingLine) {
  const ConfigNode root = ConfigNode::parse_foreign("apiVersion: v1\nargs: null\n", "k");
  EXPECT_EQ(root.text_at("apiversion"), "v1");
  EXPECT_THAT(root.texts_at("args"), IsEmpty());
  EXPECT_THAT(refusal([] { ConfigNode::parse_foreign("a: 1\nb: [", "k"); }),
              HasSubstr("k:2: not valid"));
  EXPECT_THAT(refusal([] { ConfigNode::parse_foreign("", "k"); }), HasSubstr("keys with values"));
}

TEST(Config, AliasesCannotExplode) {
  std::string text = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 40; ++level) {
    const std::string below = "*a" + std::to_string(level - 1);
    const std::string name = "a" + std::to_string(level);
    text += join({name, ": &", name, " [", below, ", ", below, "]\n"}, "");
  }
  EXPECT_THAT(refusal_of(text + "end: true\n"), HasSubstr("the limits are"));
  EXPECT_THAT(refusal_of("a: &a [*a]\nend: true\n"), HasSubstr("the limits are"));
}

TEST(TextFile, ReadsWhatWindowsSaves) {
  const Scratch scratch;
  const auto read = [&](std::string_view bytes) {
    return read_text_file(scratch.write("f", bytes), kMiB);
  };
  EXPECT_EQ(read("\xEF\xBB\xBFx\r\ny\r"), "x\ny\n");
  EXPECT_EQ(read(std::string("\xFF\xFEx\0\r\0\n\0", 8)), "x\n");
  EXPECT_EQ(read("5 \xB5s"), "5 µs");
  EXPECT_EQ(read(std::string(100'000, '\x80')).size(), 300'000);
  EXPECT_THAT(refusal([&] { read("\xEF\xBB\xBFµs\n\xB5s"); }), HasSubstr("f:2: this is not text"));
  EXPECT_THAT(refusal([&] { read(std::string("PK\0\3", 4)); }), HasSubstr("not a text file"));
  EXPECT_THAT(refusal([] { read_text_file("/dev/zero", kMiB); }), HasSubstr("limit of 1 MiB"));
}

}  // namespace
}  // namespace requal
