# Compiles only what lvwb loads: ggml, llama and mtmd. llama-cpp-python's build includes this file
# when CMAKE_PROJECT_llama_cpp_INCLUDE names it.

function(lvwb_trim)
    # The install step wants these libraries to exist, so they are emptied and not excluded.
    set(empty "${CMAKE_BINARY_DIR}/lvwb-empty.cpp")
    file(WRITE "${empty}" "#ifdef _WIN32\n__declspec(dllexport)\n#endif\nvoid lvwb_empty() {}\n")
    foreach(target llama-common llama-common-base cpp-httplib)
        if(TARGET ${target})
            set_target_properties(${target} PROPERTIES
                SOURCES "${empty}" DISABLE_PRECOMPILE_HEADERS ON)
        endif()
    endforeach()

    # The arithmetic is in ggml, which keeps full optimisation. Most of llama and mtmd runs once,
    # to load a model and build its graph. The files named here work on each token, weight or pixel.
    if(NOT MSVC)
        lvwb_optimise_only(llama
            llama-batch.cpp llama-kv-cache.cpp llama-quant.cpp llama-sampler.cpp)
        lvwb_optimise_only(mtmd mtmd-image.cpp)
    endif()
endfunction()

function(lvwb_optimise_only target)
    if(TARGET ${target})
        target_compile_options(${target} PRIVATE -O1)
        get_target_property(folder ${target} SOURCE_DIR)
        list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE files)
        set_property(SOURCE ${files} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS -O3)
    endif()
endfunction()

cmake_language(DEFER CALL lvwb_trim)
