#pragma once
// A path between two hosts has two ends, so its failure is evidence against neither until it has
// followed one of them to a third host.
#include "results/judgement.hpp"

namespace requal {

inline constexpr const char* kPathSuspect = "path-suspect";
inline constexpr const char* kPathUnplaced = "path-unplaced";

bool is_with_peer(const RunHeader& header, const std::string& check);
// Whether a failure could as well be the peer's.
bool is_of_a_path(const RunHeader& header, const Finding& failure);
// It stays a failure only if the host has failed there before with another peer, and its two peers
// did well there with each other.
Finding place_blame(const RunHeader& header, Finding failure);
// The paths on which this host failed at first and does well now, with its first peer not shown
// bad.
std::vector<Finding> unplaced_faults(const RunHeader& header, const Judgement& judgement);

Pairing pairing_of(const RunHeader& header, const Judgement& judgement);
bool calls_for_another_peer(const Judgement& judgement);
// Of a host that serves as a peer: what the checks of its own parts have found.
std::vector<Finding> unfitness_as_peer(const RunHeader& header, const Judgement& judgement);

}  // namespace requal
