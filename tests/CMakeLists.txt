add_subdirectory(unit)

set(RANKTOP_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that has pytest")

# Each test_*.py in the folder is a test. One folder's tests run one at a time, since they see each other's jobs.
function(add_pytest_folder folder)
    file(GLOB tests CONFIGURE_DEPENDS ${folder}/test_*.py)
    foreach(source ${tests})
        get_filename_component(name ${source} NAME_WE)
        add_test(NAME ${folder}/${name} COMMAND ${RANKTOP_PYTHON} -m pytest -q ${source})
        set_tests_properties(${folder}/${name} PROPERTIES LABELS ${folder} RESOURCE_LOCK ${folder} TIMEOUT 600
                             ENVIRONMENT RANKTOP_BUILD=${PROJECT_BINARY_DIR})
    endforeach()
endfunction()

add_pytest_folder(screen)
add_pytest_folder(cluster)
