#include "orchestrator/store/fabric_records.hpp"

#include "orchestrator/store/rows.hpp"
#include "platform/digest.hpp"
#include "platform/json_append.hpp"

namespace requal {

std::vector<NetworkHeading> FabricBook::networks() {
  return all_of(database().query("SELECT heading FROM networks ORDER BY name"),
                sql::record_from<NetworkHeading>);
}

fabric::Survey FabricBook::survey(const std::string& network) {
  return first_of(database().query("SELECT survey FROM networks WHERE name = $1", {network}),
                  sql::record_from<fabric::Survey>)
      .value_or(fabric::Survey());
}

void FabricBook::save(const NetworkHeading& heading, const fabric::Survey& survey) {
  std::string text;
  append_json(text, survey);
  database().query(
      "INSERT INTO networks VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET heading = $2, "
      "survey = $3",
      {heading.name, encode(heading), std::move(text)});
}

bool FabricBook::remove(const std::string& network) {
  return !database()
              .query("DELETE FROM networks WHERE name = $1 RETURNING name", {network})
              .empty();
}

std::map<std::string, HostLinks> FabricBook::hosts_on(const std::string& network) {
  std::map<std::string, HostLinks> hosts;
  for (const sql::Row& row :
       database().query("SELECT record, host FROM network_hosts WHERE network = $1", {network})) {
    hosts.emplace(row.text(1), sql::record_from<HostLinks>(row));
  }
  return hosts;
}

std::vector<HostLinks> FabricBook::links_of(const std::string& host) {
  return all_of(
      database().query("SELECT record FROM network_hosts WHERE host = $1 ORDER BY network", {host}),
      sql::record_from<HostLinks>);
}

void FabricBook::save(const std::string& network, const std::string& host, const HostLinks& links) {
  database().query("DELETE FROM network_hosts WHERE host = $1 AND network = $2", {host, network});
  if (!links.switches.empty()) {
    database().query(
        "INSERT INTO network_hosts SELECT name, CAST($2 AS TEXT), CAST($3 AS TEXT), CAST($4 AS "
        "BIGINT), CAST($5 AS TEXT) FROM hosts WHERE name = $1",
        {host, network, content_id(network + encode(links.switches)), std::ssize(links.findings),
         encode(links)});
  }
}

Strings FabricBook::neighbours_of(const std::string& host, int limit) {
  return all_of(database().query("SELECT DISTINCT other.host FROM network_hosts own JOIN "
                                 "network_hosts other ON other.leaves = own.leaves WHERE own.host "
                                 "= $1 AND other.host <> $1 AND other.faults = 0 LIMIT $2",
                                 {host, limit}),
                sql::text_from);
}

std::map<std::string, fabric::Map> FabricBook::own_ports() {
  std::map<std::string, fabric::Map> hosts;
  for (const sql::Row& row : database().query("SELECT record, host FROM host_ports")) {
    hosts.emplace(row.text(1), sql::record_from<fabric::Map>(row));
  }
  return hosts;
}

std::optional<fabric::Map> FabricBook::own_ports(const std::string& host) {
  return first_of(database().query("SELECT record FROM host_ports WHERE host = $1", {host}),
                  sql::record_from<fabric::Map>);
}

void FabricBook::save_own_ports(const std::string& host, const fabric::Map& ports) {
  database().query(
      "INSERT INTO host_ports VALUES ($1, $2, $3) ON CONFLICT (host) DO UPDATE SET changed_ms = "
      "$2, record = $3",
      {host, unix_now_ms(), encode(ports)});
}

int64_t FabricBook::own_ports_changed_ms() {
  return database().query("SELECT coalesce(max(changed_ms), 0) FROM host_ports").at(0).number(0);
}

std::string FabricBook::cabling_plan() {
  return first_of(database().query("SELECT content FROM documents WHERE kind = 'cabling'"),
                  sql::text_from)
      .value_or("");
}

void FabricBook::set_cabling_plan(const std::string& csv) {
  database().query("DELETE FROM documents WHERE kind = 'cabling'");
  if (!csv.empty()) {
    database().query("INSERT INTO documents VALUES ('cabling', '', $1)", {csv});
  }
}

}  // namespace requal
