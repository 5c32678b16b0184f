/* The two calls that a Python matcher makes for every token, as methods of its base class. Through ctypes
 * each would cost several times the work that it does. They are too short to be worth releasing the GIL. */
#include <patchlevel.h>
#if PY_VERSION_HEX >= 0x030B0000
#define Py_LIMITED_API 0x030B0000 // NOLINT(readability-identifier-naming): the first with buffers
#endif
#include <Python.h>
#include <gramask/matcher.h>
#include <string.h>

typedef struct stepper {
    PyObject base;
    gm_matcher *matcher; /* the subclass owns it */
} stepper;

static PyObject *bind(PyObject *self, PyObject *address) {
    ((stepper *)self)->matcher = PyLong_AsVoidPtr(address);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *accept_token(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"token", NULL};
    PyObject *given = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:accept_token", names, &given))
        return NULL;
    int overflow = 0;
    const long token = PyLong_AsLongAndOverflow(given, &overflow);
    if (token == -1 && PyErr_Occurred())
        return NULL;
    if (overflow || token != (int32_t)token)
        return PyErr_Format(PyExc_ValueError, "%S is out of range for a token", given);
    return PyBool_FromLong(gm_matcher_accept_token(((stepper *)self)->matcher, (int32_t)token) == GM_OK);
}

/* Serves a writable, C-contiguous buffer of int32, and returns false for all else. */
static bool fill_buffer(const gm_matcher *matcher, PyObject *words, int32_t row) {
    Py_buffer view;
    if (PyObject_GetBuffer(words, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | PyBUF_WRITABLE) != 0) {
        PyErr_Clear();
        return false;
    }
    bool filled = false;
    if (matcher && strcmp(view.format, "i") == 0 && (view.ndim == 1 || view.ndim == 2) &&
        view.len <= INT32_MAX) {
        const gm_bitmask bitmask = {sizeof bitmask, view.buf, view.ndim == 2 ? (uint32_t)view.shape[0] : 1,
                                    (uint32_t)view.shape[view.ndim - 1], 0};
        filled = gm_matchers_fill_bitmask(&matcher, 1, &row, NULL, &bitmask, NULL) == GM_OK;
    }
    PyBuffer_Release(&view);
    return filled;
}

/* The subclass's _fill_any takes other arrays, and says what is wrong with a call. */
static PyObject *fill_bitmask(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"bitmask", "row", NULL};
    PyObject *words = NULL;
    int row = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|i:fill_bitmask", names, &words, &row))
        return NULL;
    if (fill_buffer(((stepper *)self)->matcher, words, row))
        Py_RETURN_NONE;
    return PyObject_CallMethod(self, "_fill_any", "Oi", words, row);
}

#define WITH_KEYWORDS(function) (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

static PyMethodDef methods[] = {
    {"_bind", bind, METH_O, NULL},
    {"accept_token", WITH_KEYWORDS(accept_token),
     "accept_token($self, token)\n--\n\nFalse where the grammar forbids the token, and then nothing "
     "changes."},
    {"fill_bitmask", WITH_KEYWORDS(fill_bitmask),
     "fill_bitmask($self, bitmask, row=0)\n--\n\n"
     "Writes the mask into one row of a NumPy array or a CPU tensor of int32 [rows, words]."},
    {NULL, NULL, 0, NULL}};

// NOLINTNEXTLINE(readability-identifier-naming): Python's name for the file's entry
PyMODINIT_FUNC PyInit_libgramask_python(void);

PyMODINIT_FUNC PyInit_libgramask_python(void) {
    static PyType_Slot slots[] = {{Py_tp_methods, methods}, {0, NULL}};
    static PyType_Spec spec = {"gramask.libgramask_python.Stepper", sizeof(stepper), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "libgramask_python", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&spec) : NULL;
    if (!type || PyModule_AddObjectRef(module, "Stepper", type) != 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
