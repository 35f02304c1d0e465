/* What DirectML needs under Wine 8. One library stands in for all that `devices.py` names.
 *
 * Windows gives every caller the same device of an adapter. Wine makes a new one each time, which takes a hundred
 * times as long as the rest of a session. So the first factory and the first device are kept.
 *
 * DirectML leaves all 16-bit types to the CPU on a device that has no 16-bit arithmetic, and in older releases all
 * 8-bit types on one that cannot load them from buffers. Wine's has neither. That tells nothing of the provider, so the
 * device is made to report both, as current GPUs do.
 *
 * Wine cannot translate the shaders that DirectML then chooses for 16-bit types. One that does nothing takes their
 * place, so such a probe goes through all of the provider and of DirectML, and only its result is wrong.
 */
#include <windows.h>
#include <unknwn.h>
#include <d3dcommon.h>
/* The header declares these functions as imports. */
#define D3D12CreateDevice declared_elsewhere
#define D3D12SerializeVersionedRootSignature also_declared_elsewhere
#define CreateDXGIFactory declared_in_dxgi
#include <d3d12.h>
#undef D3D12CreateDevice
#undef D3D12SerializeVersionedRootSignature
#undef CreateDXGIFactory

#define EXPORTED __declspec(dllexport) HRESULT
#define FIRST_WITH_16_BITS 0x62 /* shader model 6.2 */
#define TYPED_LOAD_AND_STORE (D3D12_FORMAT_SUPPORT2_UAV_TYPED_LOAD | D3D12_FORMAT_SUPPORT2_UAV_TYPED_STORE)
#define D3D12 "C:\\windows\\system32\\d3d12.dll"
#define DXGI "C:\\windows\\system32\\dxgi.dll"

/* After a crash, Wine would wait for a debugger. */
static LONG WINAPI end_process(EXCEPTION_POINTERS *unused) { return TerminateProcess(GetCurrentProcess(), 1); }

/* Each session would otherwise look for this library, load it and unload it again, which is slow under Wine. */
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *unused) {
    HMODULE pinned;
    if (reason != DLL_PROCESS_ATTACH) return TRUE;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (char *)self, &pinned);
    SetUnhandledExceptionFilter(end_process);
    return TRUE;
}

static FARPROC of_wine(const char *library, const char *name) { return GetProcAddress(LoadLibraryA(library), name); }

static HRESULT as_interface(IUnknown *kept, REFIID id, void **out) {
    return kept ? kept->lpVtbl->QueryInterface(kept, id, out) : E_FAIL;
}

EXPORTED CreateDXGIFactory2(UINT flags, REFIID id, void **out) {
    static IUnknown *factory;
    if (!factory) of_wine(DXGI, "CreateDXGIFactory2")(flags, id, &factory);
    return as_interface(factory, id, out);
}

EXPORTED CreateDXGIFactory(REFIID id, void **out) { return CreateDXGIFactory2(0, id, out); }

static HRESULT (*check_in_wine)(ID3D12Device *, D3D12_FEATURE, void *, UINT);

static HRESULT check_feature(ID3D12Device *device, D3D12_FEATURE feature, void *answer, UINT size) {
    HRESULT result = check_in_wine(device, feature, answer, size);
    if (feature == D3D12_FEATURE_SHADER_MODEL)
        ((D3D12_FEATURE_DATA_SHADER_MODEL *)answer)->HighestShaderModel = FIRST_WITH_16_BITS;
    if (feature == D3D12_FEATURE_D3D12_OPTIONS4)
        ((D3D12_FEATURE_DATA_D3D12_OPTIONS4 *)answer)->Native16BitShaderOpsSupported = TRUE;
    if (feature == D3D12_FEATURE_D3D12_OPTIONS)
        ((D3D12_FEATURE_DATA_D3D12_OPTIONS *)answer)->TypedUAVLoadAdditionalFormats = TRUE;
    if (feature == D3D12_FEATURE_FORMAT_SUPPORT)
        ((D3D12_FEATURE_DATA_FORMAT_SUPPORT *)answer)->Support2 |= TYPED_LOAD_AND_STORE;
    return result;
}

static HRESULT (*create_in_wine)(ID3D12Device *, const D3D12_COMPUTE_PIPELINE_STATE_DESC *, REFIID, void **);

static HRESULT create_pipeline(ID3D12Device *device, const D3D12_COMPUTE_PIPELINE_STATE_DESC *wanted, REFIID id, void **out) {
    static const char source[] = "[numthreads(1, 1, 1)] void main() {}";
    static ID3DBlob *idle;
    D3D12_COMPUTE_PIPELINE_STATE_DESC other = *wanted;
    if (SUCCEEDED(create_in_wine(device, wanted, id, out))) return S_OK;
    if (!idle) of_wine("d3dcompiler_47.dll", "D3DCompile")(source, strlen(source), "", NULL, NULL, "main", "cs_5_0", 0, 0, &idle, NULL);
    other.CS.pShaderBytecode = idle->lpVtbl->GetBufferPointer(idle);
    other.CS.BytecodeLength = idle->lpVtbl->GetBufferSize(idle);
    return create_in_wine(device, &other, id, out);
}

static void *replaced(void *method, void *ours) {
    void *former = *(void **)method;
    DWORD protection;
    VirtualProtect(method, sizeof method, PAGE_EXECUTE_READWRITE, &protection);
    *(void **)method = ours;
    return former;
}

static void take_narrow_types(ID3D12Device *device) {
    check_in_wine = replaced((void *)&device->lpVtbl->CheckFeatureSupport, check_feature);
    create_in_wine = replaced((void *)&device->lpVtbl->CreateComputePipelineState, create_pipeline);
}

EXPORTED D3D12CreateDevice(IUnknown *adapter, int level, REFIID id, void **out) {
    static IUnknown *device;
    if (!device && SUCCEEDED(of_wine(D3D12, "D3D12CreateDevice")(adapter, level, id, &device)) && device)
        take_narrow_types((ID3D12Device *)device);
    return as_interface(device, id, out);
}

EXPORTED D3D12SerializeVersionedRootSignature(const void *description, void **blob, void **error) {
    return of_wine(D3D12, "D3D12SerializeVersionedRootSignature")(description, blob, error);
}

/* Some releases link to dxcore.dll, which Wine 8 lacks. They do without it if this fails. */
EXPORTED DXCoreCreateAdapterFactory(REFIID id, void **out) {
    *out = NULL;
    return E_NOINTERFACE;
}
