// Run as root, libvirt's embedded driver looks up Debian's libvirt-qemu account before it reads the
// qemu.conf that replaces it, and gives up if there is none. Only the package that sets up the
// daemon makes that account. Rather than need the daemon, or add a user to the machine, the worker
// answers that one look-up with root's entry when it finds nothing.
#include <string_view>

#include <dlfcn.h>
#include <grp.h>
#include <pwd.h>

namespace {

template <class Entry>
int look_up(const char* function, const char* name, Entry* entry, char* buffer, size_t size,
            Entry** found) {
  using LookUp = int (*)(const char*, Entry*, char*, size_t, Entry**);
  const auto real = reinterpret_cast<LookUp>(dlsym(RTLD_NEXT, function));
  const int error = real(name, entry, buffer, size, found);
  if (error == 0 && *found == nullptr && std::string_view(name) == "libvirt-qemu") {
    return real("root", entry, buffer, size, found);
  }
  return error;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
int getpwnam_r(const char* name, passwd* entry, char* buffer, size_t size, passwd** found) {
  return look_up("getpwnam_r", name, entry, buffer, size, found);
}

int getgrnam_r(const char* name, group* entry, char* buffer, size_t size, group** found) {
  return look_up("getgrnam_r", name, entry, buffer, size, found);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
