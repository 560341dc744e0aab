// Puts a made-up run into a state folder, for the tests of the run's pages.
#include <iostream>

#include "orchestrator/server/api/run_testing.hpp"

namespace requal {
namespace {

struct Wish {
  fs::path state;
  std::string id;
  std::string host;
  std::string plan = "revalidate";
  std::map<std::string, double> shares;
  std::map<std::string, std::string> serials;
  size_t reports = SIZE_MAX;
};
BOOST_DESCRIBE_STRUCT(Wish, (), (state, id, host, plan, shares, serials, reports))

void put(const Wish& wish) {
  HgxRecord made(wish.id);
  made.header.host = wish.host;
  made.header.criteria.plan = wish.plan;
  made.shares = wish.shares;
  for (const auto& [part, serial] : wish.serials) {
    made.part(part).serial = serial;
  }
  put_made_up_run(wish.state, made, wish.reports);
}

}  // namespace
}  // namespace requal

int main(int argc, char** argv) try {
  requal::put(requal::decode<requal::Wish>(argc > 1 ? argv[1] : ""));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
