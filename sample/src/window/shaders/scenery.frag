// The eye, and the distance that one can see.
uniform vec4 eye;
uniform float time;
uniform vec2 sampling;
uniform sampler2D image;
varying vec2 uv;
varying vec3 world;
varying vec3 facing;
varying vec3 skin;

void main() {
    vec4 texel = texture2D(image, uv);
    if (texel.a < sampling.y) discard;
    float distance = length(world - eye.xyz);
    vec3 sight = (world - eye.xyz) / distance;
    vec3 outward = normalize(facing);
    float sunlit = max(dot(outward, normalize(vec3(0.3, 1.0, -0.15))), 0.0);
    vec3 light = mix(vec3(0.12, 0.24, 0.34), vec3(0.42, 0.6, 0.66), 0.5 + 0.5 * outward.y);
    light += vec3(0.45, 0.5, 0.42) * sunlit * (0.6 + caustics(world.xz / eye.w * 42.0, time));

    float haze = distance / eye.w;
    gl_FragColor = vec4(mix(water(sight), skin * texel.rgb * light, exp(-haze * haze * vec3(1.25, 1.0, 0.95))), 1.0);
}
