# Windows x86-64, with MinGW-w64's GCC. The programs need no DLL but those of Windows.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -static)
# GCC spills AVX registers with aligned moves to a stack that Windows does not align (its bug 54412).
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Wa,-muse-unaligned-vector-move,-mbig-obj>)
# It also trusts an inline function to spare the registers that its own copy spares, though the
# linker may keep another file's copy.
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-fno-ipa-ra>)
include(${CMAKE_CURRENT_LIST_DIR}/rooted.cmake)
