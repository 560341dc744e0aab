#pragma once
// The end of a host's service, and a change of its name. As in hosts.hpp, each function works
// inside the caller's transaction. The caller then tells the engine.
#include "orchestrator/store/store.hpp"

namespace requal {

// It keeps its history and its holds, and gets no run and no tenant. A host that `is_gone` will
// never answer again, so it need not be vacated first, and a run that is stuck on it is given up.
void retire_host(Transaction& transaction, const std::string& name, const std::string& reason,
                 bool is_gone);
// A retired host must then pass, as a vacated one must.
void reinstate_host(Transaction& transaction, const std::string& name, const std::string& reason);
// Forgets a host that is retired or was never used, with its runs and tickets. The audit log, its
// run folders and its parts stay.
void forget_host(Transaction& transaction, const std::string& name);
void rename_host(Transaction& transaction, const std::string& name, const std::string& new_name);

}  // namespace requal
