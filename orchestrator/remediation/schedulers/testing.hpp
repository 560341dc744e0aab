#pragma once
// For tests only: real schedulers on loopback. Their daemons die with the thread that made them.
#include "orchestrator/remediation/schedulers/kubernetes_testing.hpp"
#include "orchestrator/remediation/schedulers/slurm_testing.hpp"
