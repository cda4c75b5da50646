#include "runner/launch/namespaces.h"

#include "faults/catalogue.h"
#include "protocol/hosts.h"
#include "runner/base/files.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CREATION = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK };

static bool did(int result, const char *what, problem_t *problem)
{
    return result >= 0 || fail(problem, "cannot %s: %s", what, strerror(errno));
}

static int write_setting(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    ssize_t written = file < 0 ? -1 : write(file, text, strlen(text));

    close(file);
    return (int)written;
}

/* The user keeps its own ids, so the job's files and MPI's checks see no change. */
static bool enter(int kinds, problem_t *problem)
{
    g_autofree char *user = g_strdup_printf("%1$u %1$u 1", geteuid()),
                    *group = g_strdup_printf("%1$u %1$u 1", getegid());

    return (unshare(kinds | CLONE_NEWNS) == 0 ||
            (did(unshare(kinds | CLONE_NEWNS | CLONE_NEWUSER),
                 "make a user namespace, which this machine may forbid", problem) &&
             did(write_setting("/proc/self/uid_map", user), "map the user", problem) &&
             did(write_setting("/proc/self/setgroups", "deny"), "map the group", problem) &&
             did(write_setting("/proc/self/gid_map", group), "map the group", problem))) &&
           did(mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL), "keep the job's mounts to itself",
               problem);
}

static int ask_kernel(const struct nlmsghdr *request)
{
    struct {
        struct nlmsghdr head;
        struct nlmsgerr answer;
    } reply = {0};
    int channel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

    if (send(channel, request, request->nlmsg_len, 0) < 0 ||
        recv(channel, &reply, sizeof(reply), 0) < 0) {
        reply.answer.error = -errno;
    }
    close(channel);
    errno = -reply.answer.error;
    return reply.answer.error;
}

/* The kernel names its ends veth0 and veth1. */
static int make_pair(void)
{
    struct {
        struct nlmsghdr head;
        struct ifinfomsg link;
        struct rtattr information, kind;
        char name[8];
    } request = {.head = {sizeof(request), RTM_NEWLINK, CREATION, 0, 0},
                 .information = {RTA_LENGTH(RTA_LENGTH(sizeof(request.name))), IFLA_LINKINFO},
                 .kind = {RTA_LENGTH(sizeof(request.name)), IFLA_INFO_KIND},
                 .name = "veth"};

    return ask_kernel(&request.head);
}

/* Of two equal devices, UCX 1.13 takes the one that sysfs lists first, and that differs in each
 * namespace. But it ranks a device with a default route last. This route is only for a type of
 * service that jobs do not use, so a connection to the outside still fails at once. */
static int rank_last(const char *name)
{
    struct {
        struct nlmsghdr head;
        struct rtmsg route;
        struct rtattr device;
        uint32_t index;
    } request = {.head = {sizeof(request), RTM_NEWROUTE, CREATION, 0, 0},
                 .route = {.rtm_family = AF_INET,
                           .rtm_tos = IPTOS_RELIABILITY,
                           .rtm_table = RT_TABLE_MAIN,
                           .rtm_scope = RT_SCOPE_LINK,
                           .rtm_type = RTN_UNICAST},
                 .device = {RTA_LENGTH(sizeof(request.index)), RTA_OIF},
                 .index = if_nametoindex(name)};

    return ask_kernel(&request.head);
}

static int set_address(int channel, struct ifreq *device, unsigned long which, const char *address)
{
    struct sockaddr_in parsed = {.sin_family = AF_INET, .sin_addr = {inet_addr(address)}};

    memcpy(&device->ifr_addr, &parsed, sizeof(parsed));
    return ioctl(channel, which, device);
}

static int bring_up(const char *made, const char *name, const char *address)
{
    int channel = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq device = {0};

    g_strlcpy(device.ifr_name, made, IFNAMSIZ);
    g_strlcpy(device.ifr_newname, name, IFNAMSIZ);

    bool is_set = !address || ioctl(channel, SIOCSIFNAME, &device) == 0;
    g_strlcpy(device.ifr_name, name, IFNAMSIZ);
    is_set = is_set &&
             (!address || (set_address(channel, &device, SIOCSIFADDR, address) == 0 &&
                           set_address(channel, &device, SIOCSIFNETMASK, "255.255.255.0") == 0));
    device.ifr_flags = IFF_UP | IFF_BROADCAST | IFF_MULTICAST;
    is_set = is_set && ioctl(channel, SIOCSIFFLAGS, &device) == 0;
    close(channel);
    return is_set ? 0 : -1;
}

/* UCX takes a device only once the kernel calls it running, which follows a moment later. */
static int await_running(const char *name)
{
    enum { TRIES = 3000, MICROSECONDS = 1000 };
    int channel = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq device = {0};

    g_strlcpy(device.ifr_name, name, IFNAMSIZ);
    for (int try = 0; try < TRIES && ioctl(channel, SIOCGIFFLAGS, &device) == 0 &&
                      !(device.ifr_flags & IFF_RUNNING);
         try++) {
        g_usleep(MICROSECONDS);
    }
    close(channel);
    errno = ETIMEDOUT;
    return device.ifr_flags & IFF_RUNNING ? 0 : -1;
}

bool namespaces_enter_network(problem_t *problem)
{
    /* UCX finds its devices in sysfs, which shows the network of whoever mounted it. */
    return enter(CLONE_NEWNET, problem) &&
           did(mount("sysfs", "/sys", "sysfs", 0, NULL), "mount sysfs", problem) &&
           did(bring_up("lo", "lo", NULL), "bring loopback up", problem) &&
           did(make_pair(), "make a pair of veth devices", problem) &&
           did(bring_up("veth0", FIRST_OWN_DEVICE, "198.18.0.1"), "set up " FIRST_OWN_DEVICE,
               problem) &&
           did(bring_up("veth1", SECOND_OWN_DEVICE, "198.18.1.1"), "set up " SECOND_OWN_DEVICE,
               problem) &&
           did(rank_last(SECOND_OWN_DEVICE), "add a route to " SECOND_OWN_DEVICE, problem) &&
           did(await_running(FIRST_OWN_DEVICE), "start " FIRST_OWN_DEVICE, problem) &&
           did(await_running(SECOND_OWN_DEVICE), "start " SECOND_OWN_DEVICE, problem);
}

bool namespaces_bind(const char *source, const char *target, problem_t *problem)
{
    return mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0 ||
           fail(problem, "cannot mount %s: %s", target, strerror(errno));
}

/* An entry may be another program's, and gone by now. */
static void show_entries(const char *folder, const char *copy)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *source = g_build_filename(folder, name, NULL),
                        *target = g_build_filename(copy, name, NULL);
        g_autofree char *link = g_file_read_link(source, NULL);
        problem_t gone;

        if (link) {
            (void)!symlink(link, target);
        } else if (g_file_test(source, G_FILE_TEST_IS_DIR)
                       ? mkdir(target, 0700) == 0
                       : mknod(target, S_IFREG | 0600, 0) == 0) {
            namespaces_bind(source, target, &gone);
        }
    }
}

bool namespaces_enter_host(const char *name, const char *private, problem_t *problem)
{
    const char *folders[] = {HOST_LOCAL_FOLDERS};
    g_autofree char *work_dir = getcwd(NULL, 0);
    bool is_ready = enter(CLONE_NEWUTS | CLONE_NEWIPC, problem) &&
                    did(sethostname(name, strlen(name)), "name the host", problem) &&
                    did(mount("tmpfs", private, "tmpfs", 0, NULL), "mount a tmpfs", problem);

    for (size_t i = 0; is_ready && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = folders[i] ? realpath(folders[i], NULL) : NULL;
        g_autofree char *copy = g_strdup_printf("%s/%zu", private, i);

        if (folder && g_strcmp0(folder, work_dir) != 0 && mkdir(copy, 01777) == 0) {
            show_entries(folder, copy);
            is_ready = namespaces_bind(copy, folder, problem);
        }
    }
    return is_ready;
}
