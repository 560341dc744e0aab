#pragma once
// Each throws InputError, which calls the text `what`.
#include <string>

namespace requal {

// With no character that hides or reorders text.
void expect_all_visible(const std::string& what, const std::string& text);
// One short line that reads as it is stored: a reason, a tenant, or a name that is looked up.
void expect_plain_line(const std::string& what, const std::string& text);
// A name that is being given. It must also fit in a list of hosts and in a URL's path. Earlier
// releases stored any line, so a name that is only looked up is not held to this.
void expect_name(const std::string& what, const std::string& name);

}  // namespace requal
