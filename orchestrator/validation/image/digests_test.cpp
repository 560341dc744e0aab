// Damage to a copy of the real image, in a cache of the test's own.
#include <fcntl.h>
#include <unistd.h>

#include "orchestrator/testing.hpp"
#include "orchestrator/validation/launch.hpp"

namespace requal {
namespace {

class DamagedImage : public ProgramTest {
 protected:
  void SetUp() override {
    const fs::path real = ensure_image(site.programs_dir, {}, {}).kernel.parent_path();
    base = *this / "cache/requal/images" / real.filename();
    fs::create_directories(base);
    for (const fs::path& file : list_folder(real)) {
      if (!file.filename().string().starts_with("guest-")) {
        fs::copy(file, base / file.filename(), fs::copy_options::recursive);
      }
    }
    script("bin/mmdebstrap", "echo 'no mirror' >&2; exit 1");
    ok({"lab", "up", "--hosts", "1"});
  }

  [[nodiscard]] Answer cached(Strings arguments) const {
    arguments.emplace_back("--json");
    Command given = command(arguments);
    given.environment.insert(given.environment.end(),
                             {"XDG_CACHE_HOME=" + (*this / "cache").string(),
                              "PATH=" + (*this / "bin").string() + ":" + environment("PATH")});
    Process process(given);
    return finish(process);
  }

  void expect_doctor_names(const fs::path& file) const {
    const Answer answer = cached({"doctor", "lab-1"});
    EXPECT_EQ(answer.status, 3) << file;
    EXPECT_THAT(answer.dump(),
                AllOf(HasSubstr("image-damaged"), HasSubstr(file.filename().string())));
  }

  // The file is as it was once `look` has returned.
  void cut(const fs::path& file, const std::function<void()>& look) const {
    fs::copy_file(file, *this / "whole");
    fs::resize_file(file, fs::file_size(file) / 2);
    look();
    fs::rename(*this / "whole", file);
  }

  fs::path base;
};

TEST_F(DamagedImage, EachFileOfABaseThatIsCutShortIsFoundAndTheBaseIsBuiltAgain) {
  for (const bool is_of_an_older_release : {false, true}) {
    for (const fs::path& file :
         {base / "root.erofs", base / "vmlinux", base / "vmlinuz", base / "manifest.json",
          base / "boot/bin/busybox", list_folder(base / "boot/modules").at(0)}) {
      if (is_of_an_older_release) {
        fs::remove(base / "digests.json");
      }
      cut(file, [&] {
        expect_doctor_names(file);
        EXPECT_THAT(cached({"image", "build"}).errors,
                    AllOf(HasSubstr("is damaged"), HasSubstr("no mirror")));
      });
    }
    EXPECT_EQ(cached({"doctor", "lab-1"}).status, 0);
  }
  EXPECT_TRUE(fs::exists(base / "digests.json"));
}

TEST_F(DamagedImage, AnInitramfsIsPackedAgainEvenIfItsSizeAndTimeAreRight) {
  const fs::path initramfs = cached({"image", "build"}).text("initramfs");
  const auto written = fs::last_write_time(initramfs);
  EXPECT_EQ(cached({"image", "build"}).status, 0);
  EXPECT_EQ(fs::last_write_time(initramfs), written);
  write_all(open_file(initramfs, O_WRONLY).get(), "broken", initramfs);
  fs::last_write_time(initramfs, written);
  expect_doctor_names(initramfs);
  const Answer built = cached({"image", "build"});
  EXPECT_EQ(read_file(initramfs, 6), "070701");
  fs::resize_file(built.text("manifest"), 10);
  expect_doctor_names(built.text("manifest"));
  EXPECT_EQ(cached({"image", "list"}).status, 0);
  EXPECT_EQ(cached({"image", "build"}).status, 0);
  EXPECT_EQ(cached({"doctor", "lab-1"}).status, 0);
}

TEST_F(DamagedImage, APinnedImageIsMendedFromTheCacheOrElseBootsNothing) {
  const std::string id = cached({"image", "build"}).text("id");
  const Strings pin{"image", "pin", "lab", "--image", id, "--skip-trial"};
  ASSERT_EQ(cached(pin).status, 0);
  const fs::path kernel = kept_images_dir(site) / id / "vmlinux";
  fs::remove(kernel);
  expect_doctor_names(kernel);
  EXPECT_EQ(cached(pin).status, 0);
  EXPECT_EQ(fs::file_size(kernel), fs::file_size(base / "vmlinux"));

  for (const fs::path& file : {kernel, base / "vmlinux"}) {
    fs::resize_file(file, kMiB);
  }
  const Answer answer = cached({"qualify", "lab-1"});
  EXPECT_EQ(answer.status, 3);
  EXPECT_THAT(answer.errors, AllOf(HasSubstr("is damaged"), HasSubstr("requal image pin")));
  EXPECT_THAT(ok({"host", "show", "lab-1"}).list("runs"), IsEmpty());
}

}  // namespace
}  // namespace requal
