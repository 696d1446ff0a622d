// A C program on the installed package.
#include <pacer.h>

int main(void) {
    PacerRti rti;
    return pacer_connect(PACER_EVOKED, NULL, NULL, &rti) != PACER_OK ||
           pacer_close(rti) != PACER_OK;
}
