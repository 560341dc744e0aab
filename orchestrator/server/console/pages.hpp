#pragma once
// The web console's own files. They hold nothing of a site, and so need no token.
#include "platform/http.hpp"

namespace requal::console {

class Pages {
 public:
  Pages();

  // Nothing if the request is the API's to answer. Any thread may call.
  [[nodiscard]] std::optional<HttpResponse> answer(const HttpRequest& request) const;

 private:
  std::map<std::string, HttpResponse, std::less<>> files_;  // by path
};

}  // namespace requal::console
