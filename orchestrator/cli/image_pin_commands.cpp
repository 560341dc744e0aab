// The image that each pool's test VMs boot.
#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/campaign_desk.hpp"
#include "orchestrator/cli/progress.hpp"
#include "orchestrator/fleet/campaigns/pins.hpp"
#include "orchestrator/validation/image/image_facts.hpp"
#include "orchestrator/validation/launch.hpp"
#include "platform/calendar.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct Arguments {
  TermsArguments terms;
  std::string pool;
  std::string image;
  bool skips_trial = false;
  bool waits = false;
  bool dry_run = false;
};

// What the pool's hosts would boot with no pin.
std::string newest_image(const Session& session, const std::string& pool) {
  if (session.names_a_server()) {
    throw InputError("through a server, give --image; `requal image list` names them");
  }
  Store store = session.open_store();
  Transaction transaction = store.read();
  const auto hosts = CampaignBook(transaction).prospects(pool, "", "", 1, {});
  transaction.commit();
  if (pool.empty() || hosts.empty()) {
    throw InputError(fmt::format("no host is in the pool '{}'", printable(pool)));
  }
  const bool has_gpus =
      needs_gpu_image(prepare(session.site(), {hosts.front().seat.name}, {}).order);
  Progress progress;
  return (has_gpus ? ensure_gpu_image : ensure_image)(
             session.site().programs_dir, {},
             {.say = [&](const std::string& text) { progress.stage(text); },
              .stop = session.stop()})
      .id;
}

ExitStatus pin(const Session& session, const Arguments& arguments) {
  const Site& site = session.site();
  const campaigns::PinRequest request{
      arguments.image.empty() ? newest_image(session, arguments.pool) : arguments.image,
      arguments.skips_trial, arguments.terms.parsed()};
  const CampaignSpec trial = checked_here(session, campaigns::trial_for(arguments.pool, request));
  if (arguments.dry_run) {
    return print_preview(
        session, trial,
        fmt::format("Dry run: the image {} would be {}.\n", trial.image,
                    request.skip_trial
                        ? "pinned at once"
                        : fmt::format("tried on up to {} known-good hosts", trial.trial_hosts)));
  }
  if (arguments.waits && !request.skip_trial) {
    expect_server(session);
  }
  if (!session.names_a_server()) {
    ensure_kept_image(kept_images_dir(site), trial.image, site.programs_dir, {}, session.stop());
  }
  const json::value answer = run_errand(
      session,
      {"PUT", {"pins", arguments.pool}, to_json(request), [&](Transaction& store) {
         return to_json(campaigns::ask_for_pin(store, trial, request.skip_trial, unix_now_ms()));
       }});
  const auto campaign = from_json<campaigns::PinAnswer>(answer).trial;
  if (!campaign) {
    return session.print(answer,
                         fmt::format("The pool {} pins the image {}.\n", trial.pool, trial.image));
  }
  if (arguments.waits) {
    return await_campaign(session, campaign->id);
  }
  std::cerr << no_server_note(session);
  return session.print(
      answer, fmt::format("Campaign {} tries the image {}. The pool {} pins it if that passes.\n",
                          campaign->id, trial.image, trial.pool));
}

ExitStatus unpin(const Session& session, const Arguments& arguments) {
  run_errand(session, {"DELETE", {"pins", arguments.pool}, {}, [&](Transaction& store) {
                         campaigns::unpin_image(store, arguments.pool);
                         return json::value();
                       }});
  return session.print(json::object{{"pool", lower(arguments.pool)}},
                       fmt::format("The pool {} boots the newest image.\n", lower(arguments.pool)));
}

std::string table_of(std::vector<ImageFacts> images) {
  std::ranges::sort(images, std::greater(), &ImageFacts::used_ms);
  std::vector<Strings> rows{{"IMAGE", "LAST USED", "REQUAL", "BASE BUILT", "KERNEL", "GPU DRIVER"}};
  for (const ImageFacts& it : images) {
    rows.push_back({it.id, format_local_time(it.used_ms, ""), it.requal,
                    it.base_built.substr(0, it.base_built.find('T')), it.kernel,
                    it.has_gpu_driver ? "yes" : "no"});
  }
  return format_table(rows);
}

ExitStatus list(const Session& session, const Arguments& /*arguments*/) {
  const json::array images = list_errand(session, {"images"}, "images", [&](Transaction&) {
    return to_json(facts_of_known_images(kept_images_dir(session.site())));
  });
  const json::array pins = list_pins(session);
  std::vector<Strings> rows{{"POOL", "IMAGE", "SINCE", "TRIAL", "BEFORE"}};
  for (const ImagePin& it : from_json<std::vector<ImagePin>>(pins)) {
    rows.push_back({it.pool, it.image, format_local_time(it.pinned_ms, ""),
                    it.trial == 0 ? "none" : fmt::format("campaign {}", it.trial), it.previous});
  }
  return session.print(
      json::object{{"pins", pins}, {"images", images}},
      (pins.empty() ? "No pool pins an image.\n" : format_table(rows)) +
          (images.empty() ? "No image is built; see `requal image build`.\n"
                          : "\n" + table_of(from_json<std::vector<ImageFacts>>(images))));
}

}  // namespace

Commands image_pin_commands() {
  const auto given = std::make_shared<Arguments>();
  const Option pool{"POOL", "The pool's name", &given->pool, true};
  std::vector<Option> options{
      pool,
      {"--image", "Its id; by default the newest, which is built if need be", &given->image},
      {"--trial-hosts", "How many must pass on it; by default 3", &given->terms.spec.trial_hosts},
      {"--skip-trial", "Pin it at once", &given->skips_trial},
      {"--wait", "Wait for the trial, and print its digest", &given->waits},
      {"--dry-run", "Say what would happen, and change nothing", &given->dry_run}};
  std::ranges::move(given->terms.options(), std::back_inserter(options));
  return {{"image pin", "Try an image on known-good hosts of a pool, and pin it if they pass",
           options, given_to(given, pin)},
          {"image unpin", "Let a pool boot the newest image", {pool}, given_to(given, unpin)},
          {"image list", "List the pins, and the images there are", {}, given_to(given, list)}};
}

}  // namespace requal::cli
