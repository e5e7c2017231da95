# Part of GDCM's project. Its 250 small files compile several times as fast in groups.
function(unite_gdcm)
  set(parts gdcmDSED gdcmIOD gdcmMEXD gdcmMSFF)
  set_target_properties(${parts} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  # These define names or macros that clash.
  file(GLOB_RECURSE apart Source/gdcmJPEG*Codec.cxx Source/gdcmPDBHeader.cxx Source/*.strict.cxx
    Source/*Scanner*.cxx Source/gdcmSegmented*.cxx Source/gdcmAAssociateRJPDU.cxx Utilities/gdcmext/*.c)
  set_source_files_properties(${apart} TARGET_DIRECTORY ${parts} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # It needs iconv, and reads only private tags.
  set_source_files_properties(Utilities/gdcmext/mec_mr3_io.c TARGET_DIRECTORY gdcmMSFF PROPERTIES HEADER_FILE_ONLY ON)
  if(NOT WIN32)
    # GDCM's OPJ_STATIC hides OpenJPEG's symbols, so that no shared library could supply them.
    set_source_files_properties(Source/MediaStorageAndFileFormat/gdcmJPEG2000Codec.cxx
      TARGET_DIRECTORY gdcmMSFF PROPERTIES COMPILE_FLAGS "")
  endif()
endfunction()
cmake_language(DEFER CALL unite_gdcm)
