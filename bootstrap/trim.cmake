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
    # to load a model and build its graph.
    if(NOT MSVC)
        lvwb_compile_lightly(llama)
        lvwb_compile_lightly(mtmd)
        # These work on each token, weight or pixel.
        lvwb_optimise(llama -O3
            llama-batch.cpp llama-kv-cache.cpp llama-quant.cpp llama-sampler.cpp)
        lvwb_optimise(mtmd -O3 mtmd-image.cpp)
        # One holds only tables. The other goes unused, since llguidance applies lvwb's schemas.
        lvwb_optimise(llama -O0 unicode-data.cpp llama-grammar.cpp)
    endif()
endfunction()

function(lvwb_compile_lightly target)
    if(TARGET ${target})
        target_compile_options(${target} PRIVATE -O1)
        # A small file would otherwise spend much of its time reading these.
        target_precompile_headers(${target} PRIVATE
            <algorithm> <cmath> <fstream> <functional> <map> <memory> <random> <set> <sstream>
            <string> <unordered_map> <unordered_set> <vector>)
    endif()
endfunction()

function(lvwb_optimise target level)
    if(TARGET ${target})
        get_target_property(folder ${target} SOURCE_DIR)
        list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE files)
        set(sources SOURCE ${files} TARGET_DIRECTORY ${target})
        set_property(${sources} APPEND PROPERTY COMPILE_OPTIONS ${level})
        set_property(${sources} PROPERTY SKIP_PRECOMPILE_HEADERS ON)  # they were made at -O1
    endif()
endfunction()

cmake_language(DEFER CALL lvwb_trim)
