# The libraries that isopleth::core links to. The build and the installed package both read this.

# A static oneTBB names this target, but does not look for it.
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
