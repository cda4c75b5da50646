#include "injector/mpi/script.h"

#include "injector/runtime/thread.h"

#include <dlfcn.h>
#include <stdio.h>

/* Python's stable C interface, looked up since most ranks have none. */
typedef struct {
    void *(*thread_state)(void);
    int (*lock)(void);
    void (*unlock)(int state);
    void *(*frame)(void);
    int (*line)(void *frame);
    void *(*attribute)(void *object, const char *name);
    const char *(*text)(void *object);
    void (*release)(void *object);
} python_t;

#define FIND(field, name)                                                                          \
    ((python->field = (__typeof__(python->field))dlsym(RTLD_DEFAULT, name)) != NULL)

static bool find_python(python_t *python)
{
    return FIND(thread_state, "PyGILState_GetThisThreadState") && FIND(lock, "PyGILState_Ensure") &&
           FIND(unlock, "PyGILState_Release") && FIND(frame, "PyEval_GetFrame") &&
           FIND(line, "PyFrame_GetLineNumber") && FIND(attribute, "PyObject_GetAttrString") &&
           FIND(text, "PyUnicode_AsUTF8") && FIND(release, "Py_DecRef");
}

void script_note_line(void)
{
    python_t python;

    /* mpi4py finalizes MPI after the interpreter, when a thread has no state left. */
    if (!find_python(&python) || !python.thread_state()) {
        return;
    }

    int state = python.lock();
    void *frame = python.frame();
    void *code = frame ? python.attribute(frame, "f_code") : NULL;
    void *file = code ? python.attribute(code, "co_filename") : NULL;
    const char *path = file ? python.text(file) : NULL;
    if (path) {
        const char *slash = strrchr(path, '/');

        snprintf(record->head.script, sizeof(record->head.script), "%.96s:%d",
                 slash ? slash + 1 : path, python.line(frame));
        record->head.script_tid = thread_self()->entry->tid;
    }
    python.release(file);
    python.release(code);
    python.unlock(state);
}
