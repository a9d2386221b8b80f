/* The Python module equitok._lists, which shares a file with the cffi module. It encodes a short text to a list in one
 * call, because crossing through cffi and making an object for each id cost more than the encoding does. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include "equitok/runtime.h"

/* Letting other threads run costs about as much as encoding ten words. */
enum { BYTES_WORTH_THE_LOCK = 2048 };

/* A new reference to an id as an int. `numbers` keeps each one that has been made, and has None for the others. */
static PyObject *number_of(PyObject *numbers, uint32_t id) {
    PyObject *number = PyList_GetItem(numbers, id);
    if (number == Py_None && (number = PyLong_FromUnsignedLong(id))) PyList_SetItem(numbers, id, number);
    Py_XINCREF(number);
    return number;
}

static PyObject *list_of(const uint32_t *ids, Py_ssize_t count, PyObject *numbers) {
    PyObject *list = PyList_New(count);
    for (Py_ssize_t at = 0; list && at < count; at++) {
        PyObject *number = number_of(numbers, ids[at]);
        if (number) PyList_SetItem(list, at, number);
        else Py_CLEAR(list);
    }
    return list;
}

static PyObject *encode(PyObject *module, PyObject *const *arguments, Py_ssize_t given) {
    (void)module;
    if (given != 4) return PyErr_Format(PyExc_TypeError, "encode takes 4 arguments, not %zd", given);
    char *text;
    Py_ssize_t size;
    eq_encoder *encoder = PyLong_AsVoidPtr(arguments[0]);
    eq_step step = (eq_step)PyLong_AsLong(arguments[1]);
    if (PyErr_Occurred() || PyBytes_AsStringAndSize(arguments[2], &text, &size) < 0) return NULL;
    PyThreadState *paused = size > BYTES_WORTH_THE_LOCK ? PyEval_SaveThread() : NULL;
    int64_t count = eq_encode_short(encoder, step, (const uint8_t *)text, (size_t)size);
    if (paused) PyEval_RestoreThread(paused);
    return count < 0 ? Py_NewRef(Py_None) : list_of(eq_encoder_ids(encoder), (Py_ssize_t)count, arguments[3]);
}

static PyMethodDef METHODS[] = {
    {"encode", (PyCFunction)(void (*)(void))encode, METH_FASTCALL,
     "encode(encoder's address, step, bytes, numbers) returns a list of ids, or None if encoding fails."},
    {0},
};

static PyModuleDef MODULE = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "equitok._lists", .m_methods = METHODS};

PyMODINIT_FUNC PyInit__lists(void) { return PyModuleDef_Init(&MODULE); }
