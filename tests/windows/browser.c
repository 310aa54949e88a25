/* Stands in for a Windows browser. It takes the two pipe handles as Chromium does, and relays them to the
   test's PORT on loopback. First it sends its command line there, as a length and UTF-16. */
#include <winsock2.h>
#include <windows.h>
#include <wchar.h>

static SOCKET relay;

static DWORD WINAPI relay_commands(void *commands) {
    char bytes[65536];
    DWORD count;
    while (ReadFile(commands, bytes, sizeof bytes, &count, NULL)) send(relay, bytes, count, 0);
    return shutdown(relay, SD_SEND);
}

int main(void) {
    wchar_t *line = GetCommandLineW(), *flag = wcsstr(line, L"--remote-debugging-io-pipes="), *comma;
    if (!flag) return 2;
    HANDLE commands = ULongToHandle(wcstoul(wcschr(flag, L'=') + 1, &comma, 10));
    HANDLE replies = ULongToHandle(wcstoul(comma + 1, NULL, 10));

    WSADATA sockets;
    WSAStartup(MAKEWORD(2, 2), &sockets);
    relay = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (connect(relay, (struct sockaddr *)&address, sizeof address)) return 3;
    int length = wcslen(line) * sizeof *line;
    send(relay, (char *)&length, sizeof length, 0);
    send(relay, (char *)line, length, 0);

    CreateThread(NULL, 0, relay_commands, commands, 0, NULL);
    char bytes[65536];
    DWORD written;
    while ((length = recv(relay, bytes, sizeof bytes, 0)) > 0) WriteFile(replies, bytes, length, &written, NULL);
    return 0;
}
