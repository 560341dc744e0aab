#include "orchestrator/validation/vm/worker/tenant_volumes.hpp"

#include <fcntl.h>
#include <libvirt/virterror.h>
#include <unistd.h>

#include "orchestrator/validation/vm/worker/image_pool.hpp"
#include "orchestrator/validation/vm/xml.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

using Pool = std::unique_ptr<virStoragePool, int (*)(virStoragePoolPtr)>;
using Volume = std::unique_ptr<virStorageVol, int (*)(virStorageVolPtr)>;

std::string text_at(char* xml, const char* path) {
  pugi::xml_document document;
  document.load_string(take_text(xml).c_str());
  return document.first_element_by_path(path).child_value();
}

class PoolVolumes final : public TenantVolumes {
 public:
  explicit PoolVolumes(virConnectPtr connection) : connection_(connection) {}

  std::string path_of(pugi::xml_node source) override {
    refresh_once();
    Volume volume = find(source.attribute("file").value());
    if (const pugi::xml_attribute name = source.attribute("volume")) {
      const Pool pool(virStoragePoolLookupByName(connection_, source.attribute("pool").value()),
                      virStoragePoolFree);
      volume.reset(pool ? virStorageVolLookupByName(pool.get(), name.value()) : nullptr);
    }
    virStorageVolInfo info{};
    return volume && virStorageVolGetInfo(volume.get(), &info) == 0 &&
                   info.type == VIR_STORAGE_VOL_FILE
               ? take_text(virStorageVolGetPath(volume.get()))
               : "";
  }

  bool has(const std::string& path) override {
    refresh_once();
    return find(path) != nullptr;
  }

  std::string pool_of(const std::string& path) override {
    const Pool pool(virStoragePoolLookupByVolume(find(path).get()), virStoragePoolFree);
    expect_libvirt(pool != nullptr);
    return virStoragePoolGetName(pool.get());
  }

  uint64_t capacity_bytes(const std::string& path) override {
    virStorageVolInfo info{};
    expect_libvirt(virStorageVolGetInfo(find(path).get(), &info) == 0);
    return info.capacity;
  }

  std::set<std::string> backing_files() override {
    refresh_once();
    std::set<std::string> files;
    for (const Pool& pool : pools()) {
      virStorageVolPtr* list = nullptr;
      const int count = virStoragePoolListAllVolumes(pool.get(), &list, 0);
      for (const Volume& volume : take_list(list, count, virStorageVolFree)) {
        files.insert(text_at(virStorageVolGetXMLDesc(volume.get(), 0), "volume/backingStore/path"));
      }
    }
    return files;
  }

  std::string place_for(const std::string& pool, const std::string& name) override {
    const fs::path folder =
        text_at(virStoragePoolGetXMLDesc(open(pool).get(), 0), "pool/target/path");
    if (folder.empty() || folder.string().starts_with("/dev/")) {
      throw std::runtime_error("the pool " + pool + " is not a folder");
    }
    return folder / name;
  }

  void create(const std::string& pool, const std::string& name, uint64_t size_bytes) override {
    pugi::xml_document document;
    const pugi::xml_node volume = xml::add(document, "volume");
    xml::add(volume, "name", {}, name);
    xml::add(volume, "capacity", {}, std::to_string(size_bytes));
    xml::add(volume, "allocation", {}, "0");
    const pugi::xml_node target = xml::add(volume, "target");
    xml::add(target, "format", {{"type", "raw"}});
    xml::add(xml::add(target, "permissions"), "mode", {}, "0600");
    const Volume made(virStorageVolCreateXML(open(pool).get(), xml::text_of(document).c_str(), 0),
                      virStorageVolFree);
    expect_libvirt(made != nullptr);
  }

  void write(const std::string& path, uint64_t offset_bytes, std::string_view bytes) override {
    const Volume volume = find(path);
    const std::unique_ptr<virStream, int (*)(virStreamPtr)> stream(virStreamNew(connection_, 0),
                                                                   virStreamFree);
    const auto read_more = [](virStreamPtr, char* buffer, size_t most, void* opaque) {
      auto& rest = *static_cast<std::string_view*>(opaque);
      const size_t count = rest.copy(buffer, most);
      rest.remove_prefix(count);
      return static_cast<int>(count);
    };
    expect_libvirt(volume && stream &&
                   virStorageVolUpload(volume.get(), stream.get(), offset_bytes, bytes.size(), 0) ==
                       0 &&
                   virStreamSendAll(stream.get(), read_more, &bytes) == 0 &&
                   virStreamFinish(stream.get()) == 0);
  }

  void remove(const std::string& path) override {
    refresh_once();
    if (const Volume volume = find(path)) {
      expect_libvirt(virStorageVolDelete(volume.get(), 0) == 0);
    }
  }

 private:
  std::vector<Pool> pools() {
    virStoragePoolPtr* list = nullptr;
    const int count =
        virConnectListAllStoragePools(connection_, &list, VIR_CONNECT_LIST_STORAGE_POOLS_ACTIVE);
    return take_list(list, count, virStoragePoolFree);
  }

  // libvirt knows a file that another tool made only after this. Our own pool may be transient, and
  // so gone since the host's last boot. A pool that is busy keeps what it knew.
  void refresh_once() {
    if (!std::exchange(is_fresh_, true)) {
      const Pool ours(find_or_make_pool(connection_), virStoragePoolFree);
      for (const Pool& pool : pools()) {
        virStoragePoolRefresh(pool.get(), 0);
      }
    }
  }

  Pool open(const std::string& name) {
    Pool pool(name == kPoolName ? find_or_make_pool(connection_)
                                : virStoragePoolLookupByName(connection_, name.c_str()),
              virStoragePoolFree);
    expect_libvirt(pool &&
                   (virStoragePoolIsActive(pool.get()) == 1 ||
                    virStoragePoolCreate(pool.get(), VIR_STORAGE_POOL_CREATE_WITH_BUILD) == 0));
    return pool;
  }

  Volume find(const std::string& path) {
    Volume volume(path.empty() ? nullptr : virStorageVolLookupByPath(connection_, path.c_str()),
                  virStorageVolFree);
    expect_libvirt(volume || path.empty() || virGetLastErrorCode() == VIR_ERR_NO_STORAGE_VOL);
    return volume;
  }

  virConnectPtr connection_;
  bool is_fresh_ = false;
};

class FolderVolumes final : public TenantVolumes {
 public:
  explicit FolderVolumes(fs::path folder) : folder_(std::move(folder)) {}

  std::string path_of(pugi::xml_node source) override {
    const fs::path file = source.attribute("file").value();
    return holds(file) ? file : "";
  }

  bool has(const std::string& path) override { return holds(path); }

  std::string pool_of(const std::string& /*path*/) override { return ""; }

  uint64_t capacity_bytes(const std::string& path) override { return fs::file_size(path); }

  // Only we make volumes here, and none is an overlay.
  std::set<std::string> backing_files() override { return {}; }

  std::string place_for(const std::string& /*pool*/, const std::string& name) override {
    return folder_ / name;
  }

  void create(const std::string& /*pool*/, const std::string& name, uint64_t size_bytes) override {
    write_file(folder_ / name, "");
    fs::resize_file(folder_ / name, size_bytes);
  }

  void write(const std::string& path, uint64_t offset_bytes, std::string_view bytes) override {
    const UniqueFd file = open_file(folder_ / fs::path(path).filename(), O_WRONLY);
    if (lseek(file.get(), static_cast<off_t>(offset_bytes), SEEK_SET) < 0) {
      throw_errno("cannot write " + path);
    }
    write_all(file.get(), bytes, path);
  }

  void remove(const std::string& path) override {
    if (holds(path)) {
      fs::remove(path);
    }
  }

 private:
  [[nodiscard]] bool holds(const fs::path& file) const {
    return file.parent_path() == folder_ && fs::is_regular_file(file);
  }

  fs::path folder_;
};

}  // namespace

std::unique_ptr<TenantVolumes> volumes_in_pools(virConnectPtr connection) {
  return std::make_unique<PoolVolumes>(connection);
}

std::unique_ptr<TenantVolumes> volumes_in_folder(const fs::path& folder) {
  return std::make_unique<FolderVolumes>(folder);
}

}  // namespace requal
