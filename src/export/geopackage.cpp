// OGC's GeoPackage 1.2: an SQLite database with one table of features.

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>

#include "export/export.hpp"
#include "image/affine.hpp"
#include "io/gdal/projection.hpp"
#include "io/georeference.hpp"
#include "io/mark.hpp"
#include "io/text.hpp"

namespace isopleth {
namespace {

// An SQLite file system whose only file is a staged one, which has no name to be opened by.
class StagedFileSystem {
 public:
  explicit StagedFileSystem(StagedFile& file)
      : file_(file), name_(fmt::format("isopleth-{}", static_cast<void*>(this))) {
    system_.szOsFile = sizeof(Handle);
    system_.zName = name_.c_str();
    system_.pAppData = this;
    system_.xOpen = open;
    system_.xAccess = [](sqlite3_vfs*, const char*, int, int* exists) { return *exists = 0; };
    system_.xFullPathname = [](sqlite3_vfs*, const char* name, int size, char* whole) {
      sqlite3_snprintf(size, whole, "%s", name);
      return SQLITE_OK;
    };
    sqlite3_vfs_register(&system_, 0);
  }
  StagedFileSystem(const StagedFileSystem&) = delete;
  ~StagedFileSystem() { sqlite3_vfs_unregister(&system_); }

  const char* name() const { return name_.c_str(); }
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Handle : sqlite3_file {
    StagedFileSystem* owner;
  };

  // No exception may pass through SQLite.
  template <class Use>
  static int with_file(sqlite3_file* handle, Use use) {
    StagedFileSystem& self = *static_cast<Handle*>(handle)->owner;
    try {
      return use(self.file_);
    } catch (...) {
      self.failure_ = std::current_exception();
      return SQLITE_IOERR;
    }
  }

  static int read(sqlite3_file* handle, void* to, int size, sqlite3_int64 offset) {
    return with_file(handle, [&](StagedFile& file) {
      std::memset(to, 0, size);
      const std::size_t copied = file.part(offset, size).copy(static_cast<char*>(to), size);
      return std::cmp_equal(copied, size) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
    });
  }

  static int write(sqlite3_file* handle, const void* from, int size, sqlite3_int64 offset) {
    return with_file(handle, [&](StagedFile& file) {
      file.write_at(offset, {static_cast<const char*>(from), static_cast<std::size_t>(size)});
      return SQLITE_OK;
    });
  }

  static int measure(sqlite3_file* handle, sqlite3_int64* size) {
    return with_file(handle, [&](StagedFile& file) {
      *size = static_cast<sqlite3_int64>(file.size());
      return SQLITE_OK;
    });
  }

  static int open(sqlite3_vfs* system, const char*, sqlite3_file* handle, int flags, int*) {
    constexpr auto nothing = [](sqlite3_file*, auto...) { return 0; };
    static constexpr sqlite3_io_methods methods{
        .iVersion = 1,
        .xClose = nothing,
        .xRead = read,
        .xWrite = write,
        .xTruncate = nothing,
        .xSync = nothing,
        .xFileSize = measure,
        .xLock = nothing,
        .xUnlock = nothing,
        .xCheckReservedLock = [](sqlite3_file*, int* locked) { return *locked = 0; },
        .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
        .xSectorSize = nothing,
        .xDeviceCharacteristics = nothing};
    handle->pMethods = (flags & SQLITE_OPEN_MAIN_DB) != 0 ? &methods : nullptr;
    static_cast<Handle*>(handle)->owner = static_cast<StagedFileSystem*>(system->pAppData);
    return handle->pMethods != nullptr ? SQLITE_OK : SQLITE_CANTOPEN;
  }

  StagedFile& file_;
  std::string name_;
  sqlite3_vfs system_ = *sqlite3_vfs_find(nullptr);
  std::exception_ptr failure_;
};

class Database {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;
  using Value = std::variant<std::int64_t, double, std::string_view, std::span<const std::byte>>;

  explicit Database(StagedFile& file) : system_(file) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2("staged", &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, system_.name());
    connection_.reset(opened);
    check(status);
    // The staged file is whole or nothing already.
    run("PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY");
  }

  void run(const char* script) {
    check(sqlite3_exec(connection_.get(), script, nullptr, nullptr, nullptr));
  }

  Statement prepare(const std::string& text) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), text.c_str(), -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  // Values beyond the statement's last parameter are left out.
  void run(const Statement& statement, std::initializer_list<Value> values) {
    sqlite3_stmt* const raw = statement.get();
    for (int place = 1; place <= sqlite3_bind_parameter_count(raw); ++place) {
      const auto bind = [&]<class T>(const T& value) {
        if constexpr (std::is_integral_v<T>) {
          return sqlite3_bind_int64(raw, place, value);
        } else if constexpr (std::is_floating_point_v<T>) {
          return sqlite3_bind_double(raw, place, value);
        } else if constexpr (std::is_same_v<T, std::string_view>) {
          return sqlite3_bind_text64(raw, place, value.data(), value.size(), nullptr, SQLITE_UTF8);
        } else {
          return sqlite3_bind_blob64(raw, place, value.data(), value.size(), nullptr);
        }
      };
      check(std::visit(bind, values.begin()[place - 1]));
    }
    sqlite3_step(raw);
    check(sqlite3_reset(raw));
  }

 private:
  void check(int status) const {
    system_.rethrow_failure();
    if (status == SQLITE_TOOBIG) throw Error("a label's outline is too long for a GeoPackage");
    if (status != SQLITE_OK) throw Error(fmt::format("SQLite failed: {}", sqlite3_errstr(status)));
  }

  StagedFileSystem system_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

// The tables and rows that the standard demands. The application's number spells "GPKG".
constexpr const char* geopackage_tables = R"sql(
PRAGMA application_id = 1196444487;
PRAGMA user_version = 10200;
BEGIN;
CREATE TABLE gpkg_spatial_ref_sys (srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY,
  organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL,
  description TEXT);
CREATE TABLE gpkg_contents (table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL,
  identifier TEXT UNIQUE, description TEXT DEFAULT '',
  last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
  min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
  srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id));
CREATE TABLE gpkg_geometry_columns (
  table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents (table_name), column_name TEXT NOT NULL,
  geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),
  z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
INSERT INTO gpkg_spatial_ref_sys VALUES
  ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
  ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),
  ('WGS 84', 4326, 'EPSG', 4326, 'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,'
    || '298.257223563]],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],'
    || 'AUTHORITY["EPSG","4326"]]', NULL);
)sql";

// Returns its number in the database.
std::int64_t add_coordinate_system(Database& database, const Geometry& geometry) {
  constexpr std::int64_t undefined = -1;
  constexpr std::int64_t without_code = 100'000;
  const std::string text = geometry.georeference ? well_known_text(*geometry.georeference) : "";
  if (text.empty()) return undefined;
  const std::optional<int> code = epsg_code(*geometry.georeference);
  const std::int64_t number = code.value_or(without_code);
  database.run(database.prepare(
                   "INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES (?1, ?2, ?3, ?2, ?4, NULL)"),
               {text_between(text, "\"", "\""), number, code ? "EPSG" : "NONE", text});
  return number;
}

// From a pixel's center.
Affine geopackage_affine(const Geometry& geometry) {
  if (!geometry.georeference) return {{{1, 0, 0, 0.5}, {0, 1, 0, 0.5}}};
  if (const std::optional<Affine> affine = map_affine(*geometry.georeference)) return *affine;
  throw Error("it is placed by control points, so it has no map coordinates; export a .geojson");
}

// In the order of a geometry's header: x from and to, then y.
struct Envelope {
  std::array<double, 4> bounds{INFINITY, -INFINITY, INFINITY, -INFINITY};

  void add(double x, double y) {
    bounds = {std::min(bounds[0], x), std::max(bounds[1], x), std::min(bounds[2], y),
              std::max(bounds[3], y)};
  }
};

// The version is 0. The flags say that an envelope follows, and that numbers are little-endian.
constexpr std::string_view geometry_signature("GP\0\3", 4);

std::string geopackage_geometry(const Polygons<std::int32_t>& pixels, const Affine& affine,
                                std::int64_t system, Envelope& all) {
  Polygons<double> placed;
  Envelope own;
  placed.points.reserve(pixels.points.size());
  for (const auto& ring : pixels.rings) {
    for (const auto [x, y] : pixels.points_of(ring)) {
      const Vector3 point = world_point(affine, x - 0.5, y - 0.5, 0);
      placed.points.push_back({point[0], point[1]});
      own.add(point[0], point[1]);
    }
    placed.close_ring(ring.is_hole);
  }
  restore_winding(placed);
  all.add(own.bounds[0], own.bounds[2]);
  all.add(own.bounds[1], own.bounds[3]);
  std::string bytes(geometry_signature);
  append_number<std::int32_t>(bytes, system);
  for (const double bound : own.bounds) append_number<double>(bytes, bound);
  append_well_known_binary(bytes, placed);
  return bytes;
}

void fill_geopackage(Database& database, const StagedFile& file, const LabelExport& labels) {
  const Affine affine = geopackage_affine(labels.geometry);
  database.run(geopackage_tables);
  const std::int64_t system = add_coordinate_system(database, labels.geometry);
  const bool has_planes = labels.shape().frames * labels.shape().depth > 1;
  database.run(database.prepare(fmt::format(
                   "CREATE TABLE labels (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, "
                   "geom MULTIPOLYGON, label INTEGER, name TEXT{})",
                   has_planes ? ", frame INTEGER, slice INTEGER" : "")),
               {});
  const Database::Statement insert = database.prepare(
      fmt::format("INSERT INTO labels VALUES (NULL, ?, ?, ?{})", has_planes ? ", ?, ?" : ""));

  Envelope all;
  std::mutex turn;
  const auto encode = [&](std::span<Outline> outlines) {
    Envelope some;
    for (Outline& outline : outlines)
      outline.bytes = geopackage_geometry(outline.polygons, affine, system, some);
    const std::scoped_lock lock(turn);
    all.add(some.bounds[0], some.bounds[2]);
    all.add(some.bounds[1], some.bounds[3]);
  };
  constexpr double run_size = 250;
  for_each_outline(labels, file, run_size, encode, [&](std::span<const Outline> outlines) {
    for (const Outline& each : outlines) {
      database.run(insert, {std::as_bytes(std::span(each.bytes)), each.label,
                            labels.name(each.label), each.frame, each.z});
    }
  });
  // SQLite takes NaN for NULL. A fixed time keeps the bytes the same.
  if (labels.source.objects().empty()) all.bounds.fill(NAN);
  database.run(database.prepare("INSERT INTO gpkg_contents VALUES ('labels', 'features', 'labels', "
                                "'', '1970-01-01T00:00:00.000Z', ?1, ?3, ?2, ?4, ?5)"),
               {all.bounds[0], all.bounds[1], all.bounds[2], all.bounds[3], system});
  database.run(
      database.prepare(
          "INSERT INTO gpkg_geometry_columns VALUES ('labels', 'geom', 'MULTIPOLYGON', ?, 0, 0)"),
      {system});
  database.run("COMMIT");
}

}  // namespace

void append_well_known_binary(std::string& bytes, const Polygons<double>& polygons) {
  constexpr std::uint32_t polygon_type = 3;
  constexpr std::uint32_t multipolygon_type = 6;
  const auto start = [&](std::uint32_t type, std::size_t members) {
    constexpr char little_endian = 1;
    bytes += little_endian;
    append_number<std::uint32_t>(bytes, type);
    append_number<std::uint32_t>(bytes, members);
  };
  const auto parts = polygons.parts();
  constexpr std::size_t point_size = 16;
  bytes.reserve(bytes.size() +
                point_size * (polygons.points.size() + 2 * polygons.rings.size() + 1));
  start(multipolygon_type, parts.size());
  for (const auto& rings : parts) {
    start(polygon_type, rings.size());
    for (const auto& ring : rings) {
      const auto points = polygons.points_of(ring);
      append_number<std::uint32_t>(bytes, points.size() + 1);
      for (std::size_t i = 0; i <= points.size(); ++i) {
        for (const double each : points[i < points.size() ? i : 0])
          append_number<double>(bytes, each);
      }
    }
  }
}

void write_geopackage(StagedFile& file, const LabelExport& labels) {
  {
    Database database(file);
    fill_geopackage(database, file, labels);
  }
  if (!file.marked()) return;
  // The header counts the pages, so SQLite ignores one more.
  const std::size_t page_size = number_at(file.part(0, 18), 16, 2, std::endian::big);
  file.write_at(file.size(), std::string(page_size - blank_mark.size(), '\0').append(blank_mark));
}

}  // namespace isopleth
