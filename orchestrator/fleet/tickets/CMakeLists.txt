requal_library(tickets PUBLIC fleet http)
requal_list(tickets tracker.hpp "^std::shared_ptr<Tracker> make_([a-z0-9_]+)\\("
  "requal::tickets::Makers requal::tickets::tracker_makers()" "{\"NAME\", make_NAME}")
requal_test(tickets_test SERVER SOURCES delivery_test.cpp tickets_test.cpp
  LINK lab schedulers tickets)
