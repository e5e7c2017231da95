# Linux x86-64 with glibc 2.28, with conda-forge's GCC, which must be in PATH.
set(CMAKE_C_COMPILER x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER x86_64-conda-linux-gnu-g++)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc -pthread")
# No other module may use our copies of the libraries, nor we theirs.
set(CMAKE_MODULE_LINKER_FLAGS_INIT "-static-libstdc++ -pthread -Wl,--exclude-libs,ALL")
include(${CMAKE_CURRENT_LIST_DIR}/rooted.cmake)
