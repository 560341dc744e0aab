// requal-fabric ORDER: reads the fabric, and prints a Scan. It is a program of its own, so that a
// query that blocks costs one scan, and no other program loads rdma-core's management libraries.
#include <iostream>

#include <unistd.h>

#include "health/fabric/own_ports.hpp"
#include "health/fabric/subnet_reader.hpp"
#include "platform/json_append.hpp"

int main(int argc, char** argv) try {
  namespace fabric = requal::fabric;
  if (argc != 2) {
    throw std::runtime_error("`requal fabric scan` starts this program");
  }
  const auto order = requal::decode<fabric::ScanOrder>(argv[1]);
  fabric::Scan scan;
  if (order.reads_subnets) {
    read_subnets(order, scan);
  }
  if (order.reads_own_ports) {
    scan.own_ports = fabric::read_own_ports(order.root, order.device);
  }
  std::string text;
  requal::append_json(text, scan);
  requal::write_all(STDOUT_FILENO, text, "standard output");
  return 0;
} catch (const std::exception& error) {
  std::cerr << "requal-fabric: " << error.what() << '\n';
  return 3;
}
