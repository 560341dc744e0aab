#include "orchestrator/server/console/pages.hpp"

#include "platform/digest.hpp"
#include "platform/embedded.hpp"
#include "platform/text.hpp"

namespace requal {
EmbeddedFiles console_files();
}

namespace requal::console {
namespace {

// With Trusted Types, the browser itself refuses to turn text into markup.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

struct File {
  const char* name;
  const char* path;
  const char* type;
};

constexpr std::array kFiles{File{"index", "/", "text/html"},
                            File{"script", "/assets/script.js", "text/javascript"},
                            File{"style", "/assets/style.css", "text/css"},
                            File{"icon", "/assets/icon.svg", "image/svg+xml"},
                            File{"licences", "/assets/licences.txt", "text/plain"}};

std::string header(const HttpRequest& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found != request.headers.end() ? found->second : "";
}

// The script draws each page, whatever its path.
bool asks_for_a_page(const HttpRequest& request, std::string_view path) {
  return contains(header(request, "accept"), "text/html") && !path.starts_with("/v1/") &&
         !path.starts_with("/assets/") &&
         !is_one_of(path, {"/healthz", "/readyz", "/metrics", "/openapi.json"});
}

}  // namespace

Pages::Pages() {
  const EmbeddedFiles built = console_files();
  if (built.empty()) {
    files_["/"] = {404,
                   {{"content-type", "text/plain"}},
                   "This requal was built without its console, which needs npm to build.\n"};
    return;
  }
  for (const File& file : kFiles) {
    const std::string_view text = built.at(file.name);
    files_[file.path] = {200,
                         {{"content-type", std::string(file.type) + "; charset=utf-8"},
                          {"content-security-policy", kContentPolicy},
                          {"cross-origin-opener-policy", "same-origin"},
                          {"referrer-policy", "no-referrer"},
                          {"cache-control", "no-cache"},
                          {"etag", '"' + sha256_hex(text).substr(0, 32) + '"'}},
                         std::string(text)};
  }
}

std::optional<HttpResponse> Pages::answer(const HttpRequest& request) const {
  if (request.method != "GET" && request.method != "HEAD") {
    return std::nullopt;
  }
  const std::string_view path =
      std::string_view(request.target).substr(0, request.target.find('?'));
  const auto file = files_.find(asks_for_a_page(request, path) ? "/" : path);
  if (file == files_.end()) {
    return std::nullopt;
  }
  const HttpResponse& whole = file->second;
  if (whole.is_success() && header(request, "if-none-match") == whole.headers.at("etag")) {
    return HttpResponse{304, whole.headers};
  }
  return whole;
}

}  // namespace requal::console
