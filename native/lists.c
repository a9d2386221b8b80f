/* The Python module equitok._lists, which shares a file with the cffi module. It encodes a short text to a list in one
 * call, because crossing through cffi and making an object for each id cost more than the encoding does. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <string.h>

#include "equitok/runtime.h"

/* The GIL is held while a text of up to this size is encoded, so all threads can share one encoder. */
enum { MOST_BYTES = 2048 };

/* Returns a new list of the ids. Allocating it may run other Python code, which may use the encoder, so `ids` must be a
 * copy. */
static PyObject *list_of(const uint32_t *ids, Py_ssize_t count, PyObject *numbers) {
    Py_ssize_t shared = PyTuple_Size(numbers);
    PyObject *list = shared < 0 ? NULL : PyList_New(count);
    PyObject *known[MOST_BYTES];
    for (Py_ssize_t at = 0; list && at < count; at++)
        __builtin_prefetch(known[at] = ids[at] < shared ? PyTuple_GetItem(numbers, ids[at]) : NULL, 1);
    for (Py_ssize_t at = 0; list && at < count; at++) {
        PyObject *number = known[at] ? Py_NewRef(known[at]) : PyLong_FromLong(ids[at]);
        if (number) PyList_SetItem(list, at, number);
        else Py_CLEAR(list);
    }
    return list;
}

/* Returns a new reference to the text's UTF-8. Returns NULL, with no exception set, unless the text is bytes or a short
 * and valid str. */
static PyObject *short_bytes(PyObject *text) {
    if (PyBytes_CheckExact(text)) return Py_NewRef(text);
    if (!PyUnicode_CheckExact(text) || PyUnicode_GetLength(text) > MOST_BYTES) return NULL;
    PyObject *bytes = PyUnicode_AsUTF8String(text);
    if (!bytes) PyErr_Clear();
    return bytes;
}

static PyObject *encode(PyObject *module, PyObject *const *arguments, Py_ssize_t given) {
    (void)module;
    if (given != 3) return PyErr_Format(PyExc_TypeError, "encode takes 3 arguments, not %zd", given);
    eq_encoder *encoder = PyLong_AsVoidPtr(arguments[0]);
    if (!encoder) return NULL;
    PyObject *bytes = short_bytes(arguments[2]);
    Py_ssize_t size = bytes ? PyBytes_Size(bytes) : MOST_BYTES + 1, count = -1;
    if (size <= MOST_BYTES)
        count = eq_encode_short(encoder, EQ_FROM_REWRITE, (const uint8_t *)PyBytes_AsString(bytes), (size_t)size);
    Py_XDECREF(bytes);
    if (count < 0 || count > MOST_BYTES) Py_RETURN_NONE;
    uint32_t ids[MOST_BYTES];
    if (count) memcpy(ids, eq_encoder_ids(encoder), (size_t)count * sizeof *ids);
    return list_of(ids, count, arguments[1]);
}

static PyMethodDef METHODS[] = {
    {"encode", (PyCFunction)(void (*)(void))encode, METH_FASTCALL,
     "encode(encoder's address, tuple(range(n)), text) returns a list of ids, which shares those ints.\n\n"
     "It returns None for a text that is long, of another type than str or bytes, or cannot be encoded."},
    {0},
};

static PyModuleDef MODULE = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "equitok._lists", .m_methods = METHODS};

PyMODINIT_FUNC PyInit__lists(void) { return PyModuleDef_Init(&MODULE); }
