# The libraries that isopleth::io links to. The build and the installed package both read this.

find_package(BZip2 REQUIRED)
find_package(GIF 5.2 REQUIRED)
find_package(pugixml REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ISOPLETH_CODECS REQUIRED IMPORTED_TARGET libdeflate libwebpdemux libwebp)
