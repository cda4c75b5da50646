#include "injector/sites/script.h"

#include "injector/runtime/thread.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* Python's stable C interface, looked up since most ranks have none. */
typedef struct {
    int (*is_running)(void);
    int (*is_locked)(void);
    void *(*thread_state)(void);
    void (*fetch_error)(void **type, void **value, void **trace);
    void (*restore_error)(void *type, void *value, void *trace);
    void *none;
    int (*lock)(void);
    void (*unlock)(int state);
    void *(*frame)(void);
    int (*line)(void *frame);
    void *(*attribute)(void *object, const char *name);
    const char *(*text)(void *object);
    long (*number)(void *object);
    void (*release)(void *object);
} python_t;

#define FIND(field, name)                                                                          \
    ((python->field = (__typeof__(python->field))dlsym(RTLD_DEFAULT, name)) != NULL)

static bool find_python(python_t *python)
{
    return FIND(is_locked, "PyGILState_Check") && FIND(is_running, "Py_IsInitialized") &&
           FIND(fetch_error, "PyErr_Fetch") && FIND(restore_error, "PyErr_Restore") &&
           FIND(none, "_Py_NoneStruct") && FIND(thread_state, "PyGILState_GetThisThreadState") &&
           FIND(lock, "PyGILState_Ensure") && FIND(unlock, "PyGILState_Release") &&
           FIND(frame, "PyEval_GetFrame") && FIND(line, "PyFrame_GetLineNumber") &&
           FIND(attribute, "PyObject_GetAttrString") && FIND(text, "PyUnicode_AsUTF8") &&
           FIND(number, "PyLong_AsLong") && FIND(release, "Py_DecRef");
}

static python_t python;
static bool has_python;

static void look_for_python(void)
{
    has_python = find_python(&python);
    dlerror(); /* the program must not find an error of ours there */
}

static void copy_text(void *code, const char *attribute, char *text, size_t size)
{
    void *object = python.attribute(code, attribute);
    const char *value = object ? python.text(object) : NULL;

    snprintf(text, size, "%s", value ? value : "");
    python.release(object);
}

static void read_frame(void *frame, script_line_t *line)
{
    void *code = python.attribute(frame, "f_code"),
         *first = python.attribute(code, "co_firstlineno");

    *line =
        (script_line_t){.line = python.line(frame), .first_line = (int32_t)python.number(first)};
    copy_text(code, "co_filename", line->path, sizeof(line->path));
    copy_text(code, "co_name", line->function, sizeof(line->function));
    python.release(first);
    python.release(code);
}

static bool is_installed(const script_line_t *line)
{
    return strstr(line->path, "/lib/python") ||
           strncmp(line->path, "<frozen", strlen("<frozen")) == 0;
}

bool script_read(script_line_t *line, bool may_wait)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, look_for_python);
    /* mpi4py finalizes MPI after the interpreter, when a thread has no state left. */
    if (!has_python || !python.is_running() || !python.thread_state() ||
        (!may_wait && !python.is_locked())) {
        return false;
    }

    int state = python.lock();
    void *frame = python.frame(), *pending[3];
    script_line_t outer;

    /* A destructor may call MPI while an exception is on its way. */
    python.fetch_error(&pending[0], &pending[1], &pending[2]);
    *line = (script_line_t){0};
    /* The thread's own frames keep each other alive. The last one's f_back is None. */
    for (; frame && frame != python.none && (!line->line || is_installed(line));) {
        read_frame(frame, &outer);
        *line = !line->line || !is_installed(&outer) ? outer : *line;
        frame = python.attribute(frame, "f_back");
        python.release(frame);
    }
    python.restore_error(pending[0], pending[1], pending[2]);
    python.unlock(state);
    return line->line > 0;
}

void script_note_line(void)
{
    script_line_t line;
    char id[SITE_ID_SIZE];

    if (script_read(&line, true)) {
        site_id_of_script(id, &line);
        snprintf(record->head.script, sizeof(record->head.script), "%.110s", id);
        record->head.script_line = line;
        record->head.script_tid = thread_self()->entry->tid;
    }
}
