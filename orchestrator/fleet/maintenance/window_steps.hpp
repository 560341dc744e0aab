#pragma once
// What a person's changes to a window share with its steps in time.
#include "orchestrator/fleet/maintenance/windows.hpp"

namespace requal::maintenance {

// The event "window.`what`". `text` follows "window 4".
void announce(Transaction& transaction, const Window& window, const std::string& what,
              const std::string& text, int64_t now_ms);
void plan_occasion(Window& window, int64_t starts_ms);
// To the first later occasion that is not over, if it has any.
void move_on(Window& window, int64_t now_ms);
// Names the host in the window's last occasion, if it is a bare-metal node that takes jobs.
void note_if_bare_metal(Transaction& transaction, Window& window, const std::string& name);
// It waits for the window's hold to be lifted, and is then run if the host is unverified.
void queue_run(Transaction& transaction, const std::string& name, const std::string& why);
// An available host becomes unverified. No host gets its pass back when a campaign is voided.
void withdraw_pass(Transaction& transaction, const Window& window, const std::string& name);

}  // namespace requal::maintenance
