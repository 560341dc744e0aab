#include <fmt/format.h>

#include "orchestrator/remediation/schedulers/kinds.hpp"
#include "orchestrator/remediation/schedulers/kubernetes_api.hpp"
#include "orchestrator/remediation/schedulers/kubernetes_objects.hpp"

namespace requal::jobs {
namespace {

using kubernetes::escaped;
using kubernetes::find_at;
using kubernetes::items_at;
using kubernetes::text_at;

constexpr Seconds kLongestCall{30};
constexpr Seconds kLongestList{120};
constexpr int kKeptSeconds = 86'400;  // after its end, for a server that was down
constexpr int kTimeToPullSeconds = 600;
constexpr const char* kHostRoot = "/host";
constexpr const char* kMigPrefix = "nvidia.com/mig-";
constexpr const char* kDraApi = "/apis/resource.k8s.io/v1";
constexpr const char* kDraDriver = "gpu.nvidia.com";  // and the class of its whole GPUs
constexpr const char* kMigClass = "mig.nvidia.com";
constexpr int kNotStarted = 400;
constexpr int kNotFound = 404;
constexpr int kExists = 409;

struct PodSettings {
  std::string space;  // its namespace
  std::string image;
  std::string gpu_resource;
  std::optional<int> gpus;  // unset: all that the node offers
  int cpus = 4;             // with no request, any busy pod would starve the checks
  Strings tolerations;
  std::string priority_class;
  std::string runtime_class;
  Strings pull_secrets;
};

std::string as_pointer(const std::string& key) {
  return replace_all(replace_all(key, "~", "~0"), "/", "~1");
}

std::string job_name_of(const json::value& object) {
  return text_at(object, "/metadata/labels/" + as_pointer(kubernetes::kJobLabel));
}

const json::value* condition_with(const json::value& object, const Strings& types,
                                  const char* status) {
  for (const json::value& condition : items_at(object, "/status/conditions")) {
    if (is_one_of(text_at(condition, "/type"), types) && text_at(condition, "/status") == status) {
      return &condition;
    }
  }
  return nullptr;
}

std::string words_of(const json::value& object) {
  const std::string message = text_at(object, "/message");
  return printable(text_at(object, "/reason") + (message.empty() ? "" : ": " + message), 500);
}

// As far as its pod does not say more.
JobStatus status_of_job(const json::value& job) {
  if (find_at(job, "/metadata/deletionTimestamp") != nullptr) {
    return {JobPhase::cancelled, "its Job is being deleted"};
  }
  if (const json::value* over = condition_with(job, {"Failed", "Complete"}, "True")) {
    return {JobPhase::cancelled, "its pod is gone; " + words_of(*over)};
  }
  return {JobPhase::waiting, "its Job has no pod; see `kubectl describe job`"};
}

JobStatus status_of_pod(const json::value& pod) {
  if (const json::value* disruption = condition_with(pod, {"DisruptionTarget"}, "True")) {
    return {JobPhase::cancelled, words_of(*disruption)};
  }
  if (find_at(pod, "/metadata/deletionTimestamp") != nullptr) {
    return {JobPhase::cancelled, "its pod is being deleted"};
  }
  const std::string phase = text_at(pod, "/status/phase");
  if (phase == "Succeeded" || phase == "Failed") {
    const json::value* exit = find_at(pod, "/status/containerStatuses/0/state/terminated");
    const bool is_explained = exit == nullptr || !text_at(pod, "/status/reason").empty();
    return {JobPhase::ended, phase + ", " + words_of(is_explained ? pod.at("status") : *exit)};
  }
  if (const json::value* wait = find_at(pod, "/status/containerStatuses/0/state/waiting");
      wait != nullptr && is_one_of(text_at(*wait, "/reason"),
                                   {"ImagePullBackOff", "InvalidImageName", "CreateContainerError",
                                    "CreateContainerConfigError"})) {
    return {JobPhase::ended, words_of(*wait)};  // or it would keep the GPUs, and do nothing
  }
  if (!text_at(pod, "/spec/nodeName").empty()) {
    return {JobPhase::running, phase};
  }
  const json::value* refusal = condition_with(pod, {"PodScheduled"}, "False");
  return {JobPhase::waiting, refusal != nullptr ? words_of(*refusal) : phase};
}

// Unlike a `nodeName`, this leaves the scheduler to wait until the GPUs are free.
json::value affinity_to(const std::string& node) {
  const json::object field{
      {"key", "metadata.name"}, {"operator", "In"}, {"values", to_json(Strings{node})}};
  const json::object term{{"matchFields", json::array(1, field)}};
  const json::object required{{"nodeSelectorTerms", json::array(1, term)}};
  return json::object{
      {"nodeAffinity", json::object{{"requiredDuringSchedulingIgnoredDuringExecution", required}}}};
}

class KubernetesJobs final : public SchedulerOfNodes {
 public:
  KubernetesJobs(Nodes nodes, kubernetes::Access access, PodSettings settings)
      : SchedulerOfNodes(std::move(nodes)),
        api_(std::move(access)),
        settings_(std::move(settings)),
        jobs_path_("/apis/batch/v1/namespaces/" + escaped(settings_.space) + "/jobs"),
        pods_path_("/api/v1/namespaces/" + escaped(settings_.space) + "/pods") {}

  [[nodiscard]] std::string image() const override { return settings_.image; }

  std::string address_of(const std::string& name) override {
    const json::value node = read_node(name);
    for (const json::value& address : items_at(node, "/status/addresses")) {
      if (text_at(address, "/type") == "InternalIP") {
        return text_at(address, "/address");
      }
    }
    throw std::runtime_error("the node " + name + " has no InternalIP");
  }

  void submit(const Submission& job) override {
    const json::value node = read_node(job.node);
    const json::object labels{{kubernetes::kJobLabel, job.name}};
    const json::object spec{
        {"backoffLimit", 0},
        // It counts from the Job's creation, and deletes the pod with its log. So the pod's own
        // deadline comes first.
        {"activeDeadlineSeconds",
         static_cast<int64_t>((job.start_within + job.time_limit).count()) +
             (int64_t{2} * kTimeToPullSeconds)},
        {"ttlSecondsAfterFinished", kKeptSeconds},
        {"template", json::object{{"metadata", json::object{{"labels", labels}}},
                                  {"spec", pod_for(job, node)}}}};
    const json::object body{{"apiVersion", "batch/v1"},
                            {"kind", "Job"},
                            {"metadata", json::object{{"name", job.name}, {"labels", labels}}},
                            {"spec", spec}};
    create(jobs_path_, body);
  }

  std::map<std::string, JobStatus> list(const std::stop_token& stop) override {
    const Deadline deadline(kLongestList);
    const std::string ours = "?labelSelector=" + escaped(kubernetes::kJobLabel);
    std::map<std::string, JobStatus> jobs;
    std::map<std::string, std::string> pods;
    api_.list(
        jobs_path_ + ours,
        [&](const json::value& job) { jobs[job_name_of(job)] = status_of_job(job); }, deadline,
        stop);
    api_.list(
        pods_path_ + ours,
        [&](const json::value& pod) {
          if (const auto job = jobs.find(job_name_of(pod)); job != jobs.end()) {
            job->second = status_of_pod(pod);
            pods[job->first] = text_at(pod, "/metadata/name");
          }
        },
        deadline, stop);
    const std::scoped_lock lock(mutex_);
    pods_ = std::move(pods);
    return jobs;
  }

  std::string output(const std::string& name, Extent extent) override {
    const std::string pod = pod_of(name);
    if (pod.empty()) {
      return "";
    }
    const std::string bounds = extent == Extent::whole
                                   ? fmt::format("limitBytes={}", kMostOutputBytes)
                                   : std::string("tailLines=1&limitBytes=4096");
    HttpResponse response = api_.send(
        {.target = fmt::format("{}/{}/log?container=plan&{}", pods_path_, escaped(pod), bounds)},
        Deadline(kLongestCall));
    if (response.status == kNotFound || response.status == kNotStarted) {
      return "";
    }
    kubernetes::expect_success(response);
    return std::move(response.body);
  }

  void cancel(const std::string& name) override {
    // By default a Job's pod would be left running.
    const HttpResponse response =
        api_.send({"DELETE", jobs_path_ + "/" + escaped(name) + "?propagationPolicy=Background"},
                  Deadline(kLongestCall));
    if (response.status != kNotFound) {
      kubernetes::expect_success(response);
    }
  }

 private:
  json::value read_node(const std::string& name) {
    return kubernetes::body_of(
        api_.send({.target = "/api/v1/nodes/" + escaped(name)}, Deadline(kLongestCall)));
  }

  std::string pod_of(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto found = pods_.find(name);
    return found != pods_.end() ? found->second : "";
  }

  // A node that has lost a GPU offers one less, and a job that asked for the profile's count would
  // never start there to find that. So it asks for all that the node offers, whole or as slices.
  [[nodiscard]] json::object gpus_offered(const json::value& node) const {
    json::object limits;
    const json::value* offers = find_at(node, "/status/allocatable");
    for (const auto& offer : offers != nullptr ? as_object(*offers) : json::object()) {
      if ((offer.key() == settings_.gpu_resource || offer.key().starts_with(kMigPrefix)) &&
          offer.value() != "0") {
        limits.insert(offer);
      }
    }
    return limits;
  }

  // Makes and names the template of a claim. Empty if no DRA driver has published the node's GPUs.
  std::string claim_for(const std::string& node) {
    const std::string selector = fmt::format("spec.nodeName={},spec.driver={}", node, kDraDriver);
    const HttpResponse slices = api_.send(
        {.target = fmt::format("{}/resourceslices?fieldSelector={}", kDraApi, escaped(selector))},
        Deadline(kLongestCall));
    if (slices.status == kNotFound) {
      return "";
    }
    // A claim for all of a class needs at least one, and a whole GPU shuts its slices out.
    std::string wanted;
    const json::value listed = kubernetes::body_of(slices);
    for (const json::value& slice : items_at(listed, "/items")) {
      for (const json::value& device : items_at(slice, "/spec/devices")) {
        const bool is_slice = text_at(device, "/attributes/type/string") == "mig";
        wanted = is_slice && wanted != kDraDriver ? kMigClass : kDraDriver;
      }
    }
    if (wanted.empty()) {
      return "";
    }
    std::string name = "requal-all-" + wanted.substr(0, wanted.find('.'));
    const json::object request{
        {"name", "gpus"},
        {"exactly", json::object{{"deviceClassName", wanted}, {"allocationMode", "All"}}}};
    const json::object devices{{"devices", json::object{{"requests", json::array(1, request)}}}};
    create(
        fmt::format("{}/namespaces/{}/resourceclaimtemplates", kDraApi, escaped(settings_.space)),
        {{"metadata", json::object{{"name", name}}}, {"spec", json::object{{"spec", devices}}}});
    return name;
  }

  // The `resources` of the pod's container, but for its CPUs.
  json::object gpus_for(const Submission& job, const json::value& node) {
    json::object limits = gpus_offered(node);
    if (settings_.gpus) {
      limits = {{settings_.gpu_resource, std::to_string(*settings_.gpus)}};
    } else if (limits.empty() && job.needs_gpus) {
      if (const std::string claim = claim_for(job.node); !claim.empty()) {
        return {{"claims", json::array(1, json::object{{"name", claim}})}};
      }
      limits[settings_.gpu_resource] = "1";  // one that offers none may still have tenants on them
    }
    return {{"limits", settings_.gpus == 0 ? json::object() : limits}};
  }

  void create(const std::string& collection, const json::object& object) {
    const HttpResponse response =
        api_.send({"POST", collection, {{"content-type", "application/json"}}, dump_json(object)},
                  Deadline(kLongestCall));
    if (response.status != kExists) {
      kubernetes::expect_success(response);
    }
  }

  [[nodiscard]] json::object container_for(const Submission& job, json::object resources) const {
    Strings command = job.command;
    command.insert(command.end(), {"--sysroot", kHostRoot});
    resources["requests"] = json::object{{"cpu", std::to_string(settings_.cpus)}};
    const json::object mount{{"name", "host"},
                             {"mountPath", kHostRoot},
                             {"readOnly", true},
                             {"mountPropagation", "HostToContainer"}};
    return {{"name", "plan"},
            {"image", settings_.image},
            {"command", to_json(command)},
            {"resources", resources},
            {"securityContext", json::object{{"privileged", true}}},
            {"volumeMounts", json::array(1, mount)}};
  }

  json::object pod_for(const Submission& job, const json::value& node) {
    const json::object gpus = gpus_for(job, node);
    json::array tolerations;
    for (const std::string& key : settings_.tolerations) {
      tolerations.push_back(json::object{{"key", key}, {"operator", "Exists"}});
    }
    if (job.is_trial && kubernetes::view_of(node, "").cordon_mark == kCordonMark) {
      tolerations.push_back(
          json::object{{"key", "node.kubernetes.io/unschedulable"}, {"operator", "Exists"}});
    }
    json::array secrets;
    for (const std::string& name : settings_.pull_secrets) {
      secrets.push_back(json::object{{"name", name}});
    }
    const json::object volume{{"name", "host"}, {"hostPath", json::object{{"path", "/"}}}};
    json::object pod{{"restartPolicy", "Never"},
                     {"activeDeadlineSeconds",
                      static_cast<int64_t>(job.time_limit.count()) + kTimeToPullSeconds},
                     {"affinity", affinity_to(job.node)},
                     {"tolerations", tolerations},
                     {"imagePullSecrets", secrets},
                     {"priorityClassName", settings_.priority_class},
                     {"automountServiceAccountToken", false},
                     {"hostNetwork", true},
                     {"hostIPC", true},  // NCCL needs more shared memory than a container gets
                     {"hostPID", true},
                     {"volumes", json::array(1, volume)},
                     {"containers", json::array(1, container_for(job, gpus))}};
    if (gpus.contains("claims")) {
      const std::string claim = text_at(gpus, "/claims/0/name");
      pod["resourceClaims"] =
          json::array(1, json::object{{"name", claim}, {"resourceClaimTemplateName", claim}});
    }
    if (!settings_.runtime_class.empty()) {
      pod["runtimeClassName"] = settings_.runtime_class;
    }
    return pod;
  }

  kubernetes::Api api_;
  const PodSettings settings_;
  const std::string jobs_path_;
  const std::string pods_path_;
  std::mutex mutex_;
  std::map<std::string, std::string> pods_;  // by job, at the last list
};

}  // namespace

std::unique_ptr<JobScheduler> make_kubernetes_jobs(SchedulerOfNodes::Nodes nodes,
                                                   const ConfigNode& settings,
                                                   const ConfigNode& jobs, const fs::path& folder) {
  jobs.allow_only({"program", "interval", "time_limit", "patience", "new_nodes", "namespace",
                   "image", "gpu_resource", "gpus", "cpus", "tolerations", "priority_class",
                   "runtime_class", "pull_secrets"});
  const auto text_or = [&](const char* key, const char* usual) {
    return jobs.text_at(key).empty() ? std::string(usual) : jobs.text_at(key);
  };
  PodSettings pods{.space = text_or("namespace", "requal-jobs"),
                   .image = jobs.at("image").text(),
                   .gpu_resource = text_or("gpu_resource", "nvidia.com/gpu"),
                   .tolerations = jobs.texts_at("tolerations"),
                   .priority_class = jobs.text_at("priority_class"),
                   .runtime_class = jobs.text_at("runtime_class"),
                   .pull_secrets = jobs.texts_at("pull_secrets")};
  if (trim(pods.image).empty()) {
    jobs.at("image").fail("'image' is empty");
  }
  if (is_one_of("", pods.tolerations)) {
    jobs.at("tolerations").fail("an empty key would tolerate every taint, and every cordon");
  }
  pods.tolerations.push_back(pods.gpu_resource);
  if (const ConfigNode* gpus = jobs.find("gpus")) {
    pods.gpus = gpus->integer(0, 1024);
  }
  if (const ConfigNode* cpus = jobs.find("cpus")) {
    pods.cpus = cpus->integer(0, 4096);
  }
  return std::make_unique<KubernetesJobs>(
      std::move(nodes), kubernetes::access_for(settings, folder), std::move(pods));
}

}  // namespace requal::jobs
