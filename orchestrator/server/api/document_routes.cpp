// Profiles and plans belong to the site.
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/validation/documents.hpp"

namespace requal::api {
namespace {

struct DocumentText {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(DocumentText, (), (text))

struct NamedDocument {
  std::string name;
  std::string text;  // of a profile, with all that it extends
  std::optional<std::string> stored_text;
};
BOOST_DESCRIBE_STRUCT(NamedDocument, (), (name, text, stored_text))

struct DocumentName {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(DocumentName, (), (name))

Catalog check_catalog(const Call& call) { return read_catalog(call.core.site().programs_dir); }

HttpResponse list_named_documents(DocumentKind kind, Call& call) {
  const Catalog catalog = check_catalog(call);
  std::vector<DocumentInfo> listed;
  call.core.read_store([&](Transaction& store) { listed = list_documents(store, kind, catalog); });
  return page(kind == DocumentKind::plan ? "plans" : "profiles", listed, "");
}

HttpResponse show_document(DocumentKind kind, Call& call) {
  const Catalog catalog = check_catalog(call);
  const std::string name = call.argument("name");
  NamedDocument shown;
  call.core.read_store([&](Transaction& store) {
    const auto take = [&](const auto& it) {
      shown = {it.name, it.text, DocumentRecords(store, kind).text(it.reference)};
    };
    kind == DocumentKind::plan ? take(plan_named(store, name, catalog, call.is_owner))
                               : take(profile_named(store, name, catalog, call.is_owner));
  });
  return json_response(to_json(shown));
}

HttpResponse put_document(DocumentKind kind, Call& call) {
  return json_response(to_json(
      DocumentName{store_document(call.turn->store, kind, call.argument("name"),
                                  call.read_body<DocumentText>().text, check_catalog(call))}));
}

HttpResponse remove_document(DocumentKind kind, Call& call) {
  return json_response(to_json(DocumentName{
      delete_document(call.turn->store, kind, call.argument("name"), check_catalog(call))}));
}

Routes routes_of_kind(DocumentKind kind) {
  const std::string word = name_of(kind);
  const std::string plural = word + "s";
  const std::string one = "/v1/" + plural + "/{name}";
  return {{.method = "GET",
           .path = "/v1/" + plural,
           .summary = "List the built-in and the stored " + plural,
           .roles = may::kView,
           .answer = std::bind_front(list_named_documents, kind),
           .response = page_schema<DocumentInfo>(plural.c_str())},
          {"GET", one, "Show a built-in or stored " + word, may::kView,
           std::bind_front(show_document, kind), schema_of<NamedDocument>()},
          {.method = "PUT",
           .path = one,
           .summary = fmt::format("Store a {} that names no file or program", word),
           .roles = may::kAdminister,
           .answer = std::bind_front(put_document, kind),
           .response = schema_of<DocumentName>(),
           .request = schema_of<DocumentText>(),
           .most_body_bytes = 2 * kMiB,
           .has_dry_run = true},
          {.method = "DELETE",
           .path = one,
           .summary = fmt::format("Delete a stored {} that nothing uses", word),
           .roles = may::kAdminister,
           .answer = std::bind_front(remove_document, kind),
           .response = schema_of<DocumentName>(),
           .has_dry_run = true}};
}

}  // namespace

Routes document_routes() {
  Routes routes;
  for (const DocumentKind kind : {DocumentKind::profile, DocumentKind::plan}) {
    std::ranges::move(routes_of_kind(kind), std::back_inserter(routes));
  }
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
