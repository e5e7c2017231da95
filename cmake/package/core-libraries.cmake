# The libraries that isopleth::core links to. The build and the installed package both read this.

find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
