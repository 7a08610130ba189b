# Most of BoringSSL's files are small, and take less time to compile than the C++ headers that they all include.
function(quiclab_precompile)
  foreach(target crypto ssl)
    foreach(header algorithm array atomic functional memory optional string string_view utility variant)
      target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
    endforeach()
    # ccache needs this with a precompiled header.
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fpch-preprocess>")
  endforeach()
endfunction()

cmake_language(DEFER CALL quiclab_precompile)
