// An empty module. Importing it loads the library, whose TORCH_LIBRARY blocks register operators.
#include <Python.h>

PyMODINIT_FUNC PyInit__C() {
    static PyModuleDef definition = {
        PyModuleDef_HEAD_INIT,
        /*m_name=*/"_C",
        /*m_doc=*/nullptr,
        /*m_size=*/0,
        /*m_methods=*/nullptr,
        /*m_slots=*/nullptr,
        /*m_traverse=*/nullptr,
        /*m_clear=*/nullptr,
        /*m_free=*/nullptr,
    };
    return PyModuleDef_Init(&definition);
}
